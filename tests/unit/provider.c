#include "unit.h"

#include "run/provider.h"

static void publish_empty(struct provider *provider)
{
    struct error error;
    struct catalog *catalog = catalog_new(NAMING_FLAT);
    assert_true(catalog_seal(catalog, &error));
    provider_publish(provider, catalog);
}

/* The wait for slower servers is counted from this moment. */
TEST(only_the_first_catalog_is_dated)
{
    struct provider provider = {.name = "s"};
    provider_init(&provider);
    provider.since_ms = -1;
    publish_empty(&provider);
    assert_true(provider.since_ms >= 0);

    provider.since_ms = -1;
    publish_empty(&provider);
    assert_true(provider.since_ms < 0);
    provider_destroy(&provider);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_first_catalog_is_dated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
