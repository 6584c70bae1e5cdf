/* Where this system keeps the certificate authorities that it trusts. */
#pragma once

/* The PEM file that $SSL_CERT_FILE names, or else the distribution's own. NULL if there is none. */
const char *authorities_file(void);
