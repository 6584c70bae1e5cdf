/*
 * Starts the code 2 MiB into the file, where a huge page can hold it: see src/worker/pages.h.
 * Padding does that without asking for an aligned address, which would be easier to guess.
 */
SECTIONS
{
  .before_code : { BYTE(0); . = ALIGN(2M); }
}
INSERT AFTER .rela.plt;
