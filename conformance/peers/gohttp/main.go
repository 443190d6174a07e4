// An HTTPS server on Go's net/http that prints what it makes of each request,
// for the tests that compare real servers with a policy.
// It reads cert.pem and key.pem from its working directory.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// escape writes text as nginx's access log does, so that one reader serves both.
func escape(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&escaped, `\x%02X`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// clean gives the path that http.FileServer opens, with the final slash that http.ServeMux keeps.
func clean(decoded string) string {
	cleaned := path.Clean("/" + decoded)
	if strings.HasSuffix(decoded, "/") && cleaned != "/" {
		return cleaned + "/"
	}
	return cleaned
}

// decode gives the parameters of URL.Query in their order. One that it drops is left empty.
func decode(query string) string {
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		parameters[i] = ""
		if _, err := url.ParseQuery(parameter); err == nil {
			parameters[i], _ = url.QueryUnescape(parameter)
		}
	}
	return strings.Join(parameters, "&")
}

func report(_ http.ResponseWriter, request *http.Request) {
	host := (&url.URL{Host: request.Host}).Hostname()
	fmt.Printf("acted\t%s\t%s\t%s\n",
		escape(host), escape(clean(request.URL.Path)), escape(decode(request.URL.RawQuery)))
}

func main() {
	address := flag.String("listen", "127.0.0.1:0", "where to listen")
	flag.Parse()
	log.Fatal(http.ListenAndServeTLS(*address, "cert.pem", "key.pem", http.HandlerFunc(report)))
}
