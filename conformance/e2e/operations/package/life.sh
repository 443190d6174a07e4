#!/bin/bash
# The package from its installation to its purge, on a device that is its own middlebox.
# It must be the first process of private user, mount, network and process namespaces, and starts
# in a folder with zkmbc.deb, this folder's systemctl, and the resolver's files.
set -euxo pipefail
[ $$ = 1 ]
trap '[ $? = 0 ] || tail -n 20 /run/*.log >&2' EXIT
scratch=$PWD

make_system() {
    mkdir layers
    mount -t tmpfs none layers
    mkdir -p layers/{upper,work,var/{cache,log,lib/dpkg}} layers/etc/systemd/system/multi-user.target.wants
    # The system's own folders belong to a user who is unknown here, and could not be copied up.
    dpkg-deb --fsys-tarfile zkmbc.deb | tar -t | sed -n 's|^./usr/\(.*/\)$|layers/upper/\1|p' | xargs mkdir -p
    install systemctl layers/upper/bin
    cp -a /etc/{ld.so.cache,alternatives} layers/etc
    echo root:x:0:0::/root:/bin/sh >layers/etc/passwd
    echo root:x:0: >layers/etc/group
    touch layers/etc/login.defs layers/var/lib/dpkg/status
    printf 'hosts: files dns\n' >layers/etc/nsswitch.conf
    printf '198.51.100.53 dns.example.net\n192.0.2.1 middlebox.example\n' >layers/etc/hosts
    # This system starts services, whatever the policy of the machine around it is.
    mkdir layers/upper/sbin
    install /bin/true layers/upper/sbin/policy-rc.d
    mount -t overlay overlay -o lowerdir=/usr,upperdir=layers/upper,workdir=layers/work /usr
    mount --bind layers/etc /etc
    mount --bind layers/var /var
    mount -t tmpfs none /run
    mkdir -p /run/systemd/system
    printf 'nameserver 127.0.0.99\noptions timeout:30\n' >/run/network-resolv.conf
    ln -s ../run/network-resolv.conf /etc/resolv.conf
    ip link set lo up
    ip address add 192.0.2.1/32 dev lo
    ip address add 198.51.100.53/32 dev lo
}

# The database knows none of the system's packages.
install_package() { dpkg --force-depends --force-unsafe-io --install zkmbc.deb; }
await() { for _ in $(seq 600); do "$@" && return || sleep 0.1; done && false; }
device() { ls -l /etc/resolv.conf /etc/zkmbc /etc/systemd/system/*.wants /var/cache && ls /etc /var/lib; }
is_answered() { [[ $(kdig www.example.org) = *NOERROR* ]]; }
fails() { ! "$@"; }

# Through the system's resolver, as any program asks.
is_filtered() {
    [[ $(getent ahostsv4 www.example.org) = 192.0.2.1\ * ]]
    fails getent ahostsv4 www.blocked.example
    [[ $(kdig +edns www.blocked.example) = *REFUSED*Blocked* ]]
}

make_system
unbound -d -c unbound.conf >/run/unbound.log 2>&1 &
install_package
[ "$(command -v zkmbc)" = /usr/bin/zkmbc ]
id zkmbc
fails systemctl is-active zkmbc-middlebox
zgrep -F 'dry\-run' /usr/share/man/man1/zkmbc-enroll.1.gz >/dev/null
bash -c '. /usr/share/bash-completion/completions/zkmbc && complete -p zkmbc'

zkmbc keygen /etc/zkmbc/admin.key
cp policy.zkmb /etc/zkmbc/dot_blocklist.zkmb
cp /usr/share/doc/zkmbc/examples/blocked.txt /etc/zkmbc
zkmbc compile /etc/zkmbc/dot_blocklist.zkmb -o /var/lib/zkmbc --key /etc/zkmbc/admin.key
echo '# Edited.' >>/etc/zkmbc/middlebox.toml
systemctl enable zkmbc-middlebox
systemctl start zkmbc-middlebox
await zkmbc status
await grep -q 'start of service' /run/unbound.log
before=$(device | grep -v ^total)
enroll=(zkmbc enroll --upstream tls://dns.example.net --via middlebox.example:8080 --ca "$scratch/cert.pem")

: A key that did not sign the policy changes nothing.
zkmbc keygen other.key
fails "${enroll[@]}" other.pub --timeout 3 2>refusal
grep 'the client gives no answer' refusal
[ "$(device | grep -v ^total)" = "$before" ]

: The service must be able to read its files, whatever the umask.
(umask 077 && "${enroll[@]}" /etc/zkmbc/admin.pub)
[ -z "$(find /etc/zkmbc/client* /etc/resolv.conf ! -perm 644)" ]
is_filtered
zkmbc enroll --undo
[ "$(device | grep -v ^total)" = "$before" ]
fails systemctl is-active zkmbc-client

: An upgrade restarts the services, and keeps the enrolment and the edits.
"${enroll[@]}" /etc/zkmbc/admin.pub
old=$(cat /run/zkmbc-*.pid)
install_package
cat /run/zkmbc-*.pid | fails grep -Fx "$old"
await zkmbc status
# The client may have started first, and looks for the middlebox again when it is asked.
await is_answered
zkmbc status 127.0.0.1:9854
is_filtered
grep -c www.example.org /run/unbound.log
fails grep blocked.example /run/unbound.log

: Removal gives the device its resolver back, and keeps the configuration.
dpkg --remove zkmbc
[ "$(readlink /etc/resolv.conf)" = ../run/network-resolv.conf ]
fails ls /run/zkmbc-*.pid
grep Edited /etc/zkmbc/middlebox.toml
grep '^via = "192.0.2.1:8080"' /etc/zkmbc/client.toml.dpkg-bak
[ -s /var/log/zkmbc/decisions.jsonl ]

: A purge leaves only what the administrator has made.
dpkg --purge zkmbc
find /etc /var layers/upper -path '*zkmbc*' ! -type d | sort >left
