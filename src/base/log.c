#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

void log_notice(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    AUTO_BUF struct buf line = {0};
    buf_append(&line, SPAN("hutch: "));
    utf8_append_visible(&line, span_of(text));
    buf_append_char(&line, '\n');
    fputs(buf_text(&line), stderr);
}
