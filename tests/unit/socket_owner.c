#include "http/socket_owner.h"

#include <netinet/in.h>
#include <unistd.h>

#include "unit.h"

/* The kernel can report a closed socket as root's, so a client could send a request and hang up. */
TEST(a_client_counts_as_our_user_only_while_it_holds_its_socket)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, any, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, any, &(socklen_t){sizeof address}), 0);
    assert_int_equal(connect(client, any, sizeof address), 0);
    int accepted = accept(listener, NULL, NULL);
    assert_true(socket_peer_is_own_user(accepted));
    close(client);
    assert_false(socket_peer_is_own_user(accepted));
    close(accepted);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_counts_as_our_user_only_while_it_holds_its_socket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
