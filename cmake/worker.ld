/*
 * Starts the code, and then the constants, at a multiple of 2 MiB in the file, where a huge page can
 * hold them: see src/worker/pages.h. Padding does that without asking for an aligned address, which
 * would be easier to guess.
 */
SECTIONS
{
  .before_code : { BYTE(0); . = ALIGN(2M); }
}
INSERT AFTER .rela.plt;

SECTIONS
{
  .after_code : { BYTE(0); . = ALIGN(2M); }
}
INSERT AFTER .fini;

/* The guest's bytecode and the Unicode tables follow the constants that every run reads. */
SECTIONS
{
  .large_rodata : { *guest/table.c.o(.rodata .rodata.*) *libicu*.a:(.rodata .rodata.*) }
}
INSERT AFTER .rodata;
