/*
 * Keeps the statically linked hutch from loading shared libraries. Those of the system are made for
 * the system's C library, which may be another version of glibc, and would crash beside this one.
 */
#include <nss.h>
#include <stddef.h>

/* /etc/nsswitch.conf may name plug-ins such as mdns4 or sss. These sources are built into glibc. */
__attribute__((constructor)) static void use_built_in_name_services(void)
{
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("services", "files");
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
}

/* The linker sends dlopen here. OpenSSL calls it for the providers that openssl.cnf names. */
void *__wrap_dlopen(const char *path, int flags);

void *__wrap_dlopen(__attribute__((unused)) const char *path, __attribute__((unused)) int flags)
{
    return NULL;
}
