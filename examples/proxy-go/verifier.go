package main

/*
#cgo CFLAGS: -I${SRCDIR}/../../sdk/c/generated
#cgo LDFLAGS: -lzkmbc_verifier
#include <stdlib.h>
#include "zkmbc_verifier.h"
*/
import "C"

import (
	"errors"
	"log"
	"net"
	"time"
	"unsafe"
)

type rules struct{ handle *C.ZkmbcRules }

type connection struct{ handle *C.ZkmbcConnection }

func loadRules(paths []string) (rules, error) {
	texts := make([]*C.char, len(paths))
	for index, path := range paths {
		texts[index] = C.CString(path)
		defer C.free(unsafe.Pointer(texts[index]))
	}
	var message C.ZkmbcMessage
	handle := C.zkmbc_rules_load(unsafe.SliceData(texts), C.size_t(len(texts)), &message)
	words := C.GoString(&message.text[0])
	if handle == nil {
		return rules{}, errors.New(words)
	}
	if words != "" {
		log.Print("warning: ", words)
	}
	return rules{handle}, nil
}

// connect starts on a connection whose server this program found under the name host.
func (r rules) connect(client, server net.Conn, host string) (connection, error) {
	clientIP := C.CString(client.RemoteAddr().(*net.TCPAddr).IP.String())
	address, name := C.CString(server.RemoteAddr().String()), C.CString(host)
	for _, text := range []*C.char{clientIP, address, name} {
		defer C.free(unsafe.Pointer(text))
	}
	var message C.ZkmbcMessage
	handle := C.zkmbc_connection_new(r.handle, clientIP, address, name, &message)
	if handle == nil {
		return connection{}, errors.New(C.GoString(&message.text[0]))
	}
	return connection{handle}, nil
}

func (c connection) free() { C.zkmbc_connection_free(c.handle) }

// enforce is all that the library asks of its caller. The server gets no byte but those of
// ZKMBC_TO_SERVER.
func (c connection) enforce(client, server *net.TCPConn, fromClient, fromServer <-chan []byte) error {
	for {
		action := C.zkmbc_connection_next(c.handle)
		bytes := unsafe.Slice((*byte)(action.bytes), action.length)
		var err error
		switch action.kind {
		case C.ZKMBC_TO_SERVER:
			err = write(server, bytes)
		case C.ZKMBC_TO_CLIENT:
			err = write(client, bytes)
		case C.ZKMBC_END_SERVER:
			fromClient, err = nil, server.CloseWrite()
		case C.ZKMBC_FINDING:
			log.Print(string(bytes))
		case C.ZKMBC_WAIT:
			// A closed channel gives no bytes, which tells the library of the stream's end.
			select {
			case read := <-fromClient:
				C.zkmbc_connection_from_client(c.handle, start(read), C.size_t(len(read)))
			case read := <-fromServer:
				C.zkmbc_connection_from_server(c.handle, start(read), C.size_t(len(read)))
			case <-time.After(time.Duration(action.timeout_ms) * time.Millisecond):
			}
		default:
			if len(bytes) > 0 {
				log.Print("refused: ", string(bytes))
			}
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func start(bytes []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(bytes)) }
