module zkmbc/proxy

go 1.24
