module zkmbc/gohttp

go 1.24
