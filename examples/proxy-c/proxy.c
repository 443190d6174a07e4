// An HTTP CONNECT proxy that enforces verifier bundles, with a thread for each connection.
// docs/c.md says how to build it.
//
//     proxy LISTEN SERVER[,SERVER...] NAME.verifier...
//
// LISTEN and each SERVER are HOST:PORT. It connects only to a SERVER, spelt as it is here.

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "zkmbc_verifier.h"

enum { MAX_CONNECTIONS = 256, TEXT = 300, SOCKET_SECONDS = 10 };

static ZkmbcRules *rules;
static const char *allowed_servers;
static sem_t free_places;

static bool write_all(int socket, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(socket, (const char *)bytes + done, length - done);
        if (count <= 0) return false;
        done += (size_t)count;
    }
    return true;
}

// All that the library asks of its caller. The server gets no byte but those of ZKMBC_TO_SERVER.
static void enforce(ZkmbcConnection *connection, int client, int server) {
    struct pollfd sides[] = {{.fd = client, .events = POLLIN}, {.fd = server, .events = POLLIN}};
    uint8_t buffer[16384];
    for (;;) {
        ZkmbcAction action = zkmbc_connection_next(connection);
        switch (action.kind) {
        case ZKMBC_TO_SERVER:
            if (!write_all(server, action.bytes, action.length)) return;
            break;
        case ZKMBC_TO_CLIENT:
            if (!write_all(client, action.bytes, action.length)) return;
            break;
        case ZKMBC_END_SERVER:
            shutdown(server, SHUT_WR);
            sides[0].fd = -1;
            break;
        case ZKMBC_FINDING:
            printf("%.*s\n", (int)action.length, (const char *)action.bytes);
            break;
        case ZKMBC_WAIT:
            if (poll(sides, 2, action.timeout_ms) <= 0) break;
            if (sides[0].revents) {
                ssize_t count = read(client, buffer, sizeof buffer);
                zkmbc_connection_from_client(connection, buffer, count > 0 ? (size_t)count : 0);
            }
            if (sides[1].revents) {
                ssize_t count = read(server, buffer, sizeof buffer);
                zkmbc_connection_from_server(connection, buffer, count > 0 ? (size_t)count : 0);
            }
            break;
        case ZKMBC_CLOSE:
            if (action.length) printf("refused: %.*s\n", (int)action.length, (const char *)action.bytes);
            return;
        }
    }
}

// Reads byte by byte, so that nothing after the request is taken.
static bool read_target(int client, char target[TEXT]) {
    char head[4096] = {0};
    size_t length = 0;
    while (length < 4 || memcmp(head + length - 4, "\r\n\r\n", 4) != 0) {
        if (length == sizeof head - 1 || read(client, head + length++, 1) != 1) return false;
    }
    return sscanf(head, "CONNECT %299s", target) == 1;
}

static bool is_allowed(const char *target) {
    for (const char *at = allowed_servers; *at; at += strspn(at, ",")) {
        size_t length = strcspn(at, ",");
        if (length == strlen(target) && strncasecmp(at, target, length) == 0) return true;
        at += length;
    }
    return false;
}

// Leaves the host in `host`, without the brackets of an IPv6 address.
static struct addrinfo *resolve(const char *target, char host[TEXT]) {
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
    char port[6];
    bool is_split = sscanf(target, "[%299[^]]]:%5s", host, port) == 2 ||
                    sscanf(target, "%299[^:]:%5s", host, port) == 2;
    return is_split && getaddrinfo(host, port, &hints, &found) == 0 ? found : NULL;
}

// The address of one end of a socket, as IP:PORT or as the IP alone.
static void describe(int socket, bool of_peer, bool with_port, char text[TEXT]) {
    struct sockaddr_storage storage = {0};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    char ip[64] = "", port[6] = "";
    if ((of_peer ? getpeername : getsockname)(socket, address, &size) == 0) {
        getnameinfo(address, size, ip, sizeof ip, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    }
    ip[strcspn(ip, "%")] = '\0';
    if (!with_port) snprintf(text, TEXT, "%s", ip);
    else if (strchr(ip, ':')) snprintf(text, TEXT, "[%s]:%s", ip, port);
    else snprintf(text, TEXT, "%s:%s", ip, port);
}

static void configure(int socket) {
    struct timeval limit = {.tv_sec = SOCKET_SECONDS};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static int dial(const char *target, char host[TEXT]) {
    struct addrinfo *found = resolve(target, host);
    int server = -1;
    for (struct addrinfo *it = found; it && server < 0; it = it->ai_next) {
        if ((server = socket(it->ai_family, SOCK_STREAM, 0)) < 0) continue;
        configure(server);
        if (connect(server, it->ai_addr, it->ai_addrlen) != 0) {
            close(server);
            server = -1;
        }
    }
    if (found) freeaddrinfo(found);
    return server;
}

static bool answer(int client, const char *status) {
    return dprintf(client, "HTTP/1.1 %s\r\n\r\n", status) > 0;
}

static void tunnel(int client, int server, const char *host) {
    char client_ip[TEXT], server_address[TEXT];
    describe(client, true, false, client_ip);
    describe(server, true, true, server_address);
    ZkmbcMessage why;
    ZkmbcConnection *connection = zkmbc_connection_new(rules, client_ip, server_address, host, &why);
    if (!connection) {
        printf("refused: %s\n", why.text);
        answer(client, "403 Forbidden");
    } else if (answer(client, "200 Connection established")) {
        enforce(connection, client, server);
    }
    zkmbc_connection_free(connection);
}

static void *serve(void *argument) {
    int client = (int)(intptr_t)argument, server;
    char target[TEXT], host[TEXT], rest[16384];
    configure(client);
    if (!read_target(client, target)) {
        answer(client, "400 Bad Request");
    } else if (!is_allowed(target)) {
        answer(client, "403 Forbidden");
    } else if ((server = dial(target, host)) < 0) {
        answer(client, "502 Bad Gateway");
    } else {
        tunnel(client, server, host);
        close(server);
    }
    // To close over unread bytes would reset the connection, and the client might lose the reason.
    shutdown(client, SHUT_WR);
    for (int reads = 0; reads < 64 && read(client, rest, sizeof rest) > 0; reads++) continue;
    close(client);
    sem_post(&free_places);
    return NULL;
}

int main(int count, char **arguments) {
    if (count < 4) {
        fputs("usage: proxy LISTEN SERVER[,SERVER...] NAME.verifier...\n", stderr);
        return 2;
    }
    ZkmbcMessage message;
    rules = zkmbc_rules_load((const char *const *)arguments + 3, (size_t)count - 3, &message);
    if (message.text[0]) fprintf(stderr, "%s: %s\n", rules ? "warning" : "error", message.text);
    if (!rules) return 2;
    allowed_servers = arguments[2];

    char text[TEXT];
    struct addrinfo *own = resolve(arguments[1], text);
    int listener = own ? socket(own->ai_family, SOCK_STREAM, 0) : -1;
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, own->ai_addr, own->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0) {
        fprintf(stderr, "error: cannot listen on %s: %s\n", arguments[1],
                own ? strerror(errno) : "expected HOST:PORT");
        return 2;
    }
    freeaddrinfo(own);
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);
    sem_init(&free_places, 0, MAX_CONNECTIONS);
    describe(listener, false, true, text);
    printf("listening on %s\n", text);

    for (;;) {
        if (sem_wait(&free_places) != 0) continue;
        int client = accept(listener, NULL, NULL);
        pthread_t thread;
        if (client >= 0 && pthread_create(&thread, NULL, serve, (void *)(intptr_t)client) == 0) {
            pthread_detach(thread);
        } else {
            if (client >= 0) close(client);
            sem_post(&free_places);
        }
    }
}
