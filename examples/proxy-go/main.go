// An HTTP CONNECT proxy that enforces verifier bundles. docs/c.md says how to build it.
//
//	proxy LISTEN SERVER[,SERVER...] NAME.verifier...
//
// LISTEN and each SERVER are HOST:PORT. It connects only to a SERVER, spelt as it is here.
package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

const socketTimeout = 10 * time.Second

type proxy struct {
	rules          rules
	allowedServers []string
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: proxy LISTEN SERVER[,SERVER...] NAME.verifier...")
	}
	rules, err := loadRules(os.Args[3:])
	if err != nil {
		log.Fatal("error: ", err)
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal("error: ", err)
	}
	log.Print("listening on ", listener.Addr())
	handler := proxy{rules, strings.Split(strings.ToLower(os.Args[2]), ",")}
	server := http.Server{Handler: handler, ReadTimeout: socketTimeout, MaxHeaderBytes: 4096}
	log.Fatal(server.Serve(listener))
}

func (p proxy) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	target := strings.ToLower(request.Host)
	if request.Method != http.MethodConnect || !slices.Contains(p.allowedServers, target) {
		http.Error(response, "only CONNECT to an allowed server", http.StatusForbidden)
		return
	}
	server, err := net.DialTimeout("tcp", target, socketTimeout)
	if err != nil {
		http.Error(response, "cannot reach the server", http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(response).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	host, _, _ := net.SplitHostPort(target)
	if err := p.tunnel(client.(*net.TCPConn), server.(*net.TCPConn), buffered, host); err != nil {
		log.Print("closed: ", err)
	}
}

// tunnel reads the client through buffered, which may hold bytes that followed the request.
func (p proxy) tunnel(client, server *net.TCPConn, buffered io.Reader, host string) error {
	connection, err := p.rules.connect(client, server, host)
	if err != nil {
		log.Print("refused: ", err)
		return write(client, []byte("HTTP/1.1 403 Forbidden\r\n\r\n"))
	}
	if err = write(client, []byte("HTTP/1.1 200 Connection established\r\n\r\n")); err != nil {
		connection.free()
		return err
	}
	open, end := context.WithCancel(context.Background())
	defer end()
	fromClient := watch(open, buffered)
	err = connection.enforce(client, server, fromClient, watch(open, server))
	connection.free()
	server.Close()

	// To close over unread bytes would reset the connection, and the client might lose the reason.
	client.CloseWrite()
	client.SetReadDeadline(time.Now().Add(socketTimeout))
	for range fromClient {
	}
	return err
}

// watch gives what each read brings, and closes the channel at the stream's end.
func watch(open context.Context, stream io.Reader) <-chan []byte {
	reads := make(chan []byte)
	go func() {
		defer close(reads)
		for {
			buffer := make([]byte, 16384)
			count, _ := stream.Read(buffer)
			if count == 0 {
				return
			}
			select {
			case reads <- buffer[:count]:
			case <-open.Done():
				return
			}
		}
	}()
	return reads
}

func write(socket net.Conn, bytes []byte) error {
	socket.SetWriteDeadline(time.Now().Add(socketTimeout))
	_, err := socket.Write(bytes)
	return err
}
