/*
 * Compiles each FOLDER/NAME.js to bytecode, and writes FOLDER/table.c, which links them all in as
 * the `unit_table` of src/worker/units.h. Usage: compile-units FOLDER
 */
#include <glob.h>
#include <quickjs.h>
#include <stdio.h>

#include "base/file.h"

/* Without debug information a unit is quicker to load, and its frames stay out of stacks. */
#define WRITE_FLAGS (JS_WRITE_OBJ_BYTECODE | JS_WRITE_OBJ_STRIP_SOURCE | JS_WRITE_OBJ_STRIP_DEBUG)

static bool compile(JSContext *js, const char *path, const char *target, struct error *error)
{
    AUTO_BUF struct buf source = {0};
    if (!file_read(path, 64 * MIB, &source, error))
        return false;
    JSValue code = JS_Eval(js, buf_text(&source), source.size, "hutch",
                           JS_EVAL_TYPE_GLOBAL | JS_EVAL_FLAG_COMPILE_ONLY);
    struct span bytecode = SPAN_NONE;
    if (!JS_IsException(code))
        bytecode.data = (char *)JS_WriteObject(js, &bytecode.size, code, WRITE_FLAGS);
    if (!bytecode.data)
        return error_set(error, "%s: %s", path, JS_ToCString(js, JS_GetException(js)));
    return file_replace(target, bytecode, error);
}

static bool compile_all(JSContext *js, const glob_t *files, struct buf *out, struct error *error)
{
    AUTO_BUF struct buf rows = {0};
    buf_append_text(out, "#include \"worker/units.h\"\n");
    for (size_t i = 0; i < files->gl_pathc; i++) {
        const char *path = files->gl_pathv[i], *name = strrchr(path, '/') + 1;
        AUTO_BUF struct buf target = {0};
        buf_printf(&target, "%s.bytecode", path);
        if (!compile(js, path, buf_text(&target), error))
            return false;
        buf_printf(out,
                   "__asm__(\".pushsection .rodata\\n start%zu: .incbin \\\"%s\\\"\\n end%zu:\\n "
                   ".popsection\");\nextern const uint8_t start%zu[], end%zu[];\n",
                   i, buf_text(&target), i, i, i);
        buf_printf(&rows, "{\"%.*s\", start%zu, end%zu},\n", (int)(strlen(name) - strlen(".js")),
                   name, i, i);
    }
    buf_printf(out, "const struct unit unit_table[] = {\n%s{0}};\n", buf_text(&rows));
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    AUTO_BUF struct buf pattern = {0}, table_path = {0}, table = {0};
    buf_printf(&pattern, "%s/*.js", argv[1]);
    buf_printf(&table_path, "%s/table.c", argv[1]);
    glob_t files;
    struct error error = {.message = "there are no units"};
    if (glob(buf_text(&pattern), 0, NULL, &files) == 0 &&
        compile_all(JS_NewContext(JS_NewRuntime()), &files, &table, &error) &&
        file_replace(buf_text(&table_path), buf_span(&table), &error))
        return 0;
    fprintf(stderr, "compile-units: %s\n", error.message);
    return 1;
}
