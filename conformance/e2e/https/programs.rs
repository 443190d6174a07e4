//! Each program under `zkmbc run`, with nothing changed but its environment.

use super::*;

/// Each check runs under a policy that reads only heads, and under one that searches bodies.
macro_rules! under_both_policies {
    ($($name:ident),*) => {
        mod hosts {
            $(#[test]
            fn $name() {
                super::$name(super::HOSTS);
            })*
        }

        mod egress {
            $(#[test]
            fn $name() {
                super::$name(super::EGRESS);
            })*
        }
    };
}

under_both_policies!(
    curl_gets_posts_and_is_denied,
    requests_keeps_a_session,
    git_clones,
    npm_installs_a_scoped_package,
    chromium_loads_a_page
);

fn curl_gets_posts_and_is_denied(policy: &str) {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::new(policy);
    site.write("www/large", servers::large_file());
    for (flag, version) in VERSIONS {
        let mut curl = site.run("curl");
        for (options, path) in [
            (&[][..], "/large"),
            (&["-d", "abc", "-b", "a=1; b=2"], "/v1/upload"),
            (&["-X", "DELETE"], "/hello"),
            (&["-I", "-o", "head"], "/large"),
        ] {
            curl.args([
                "-sS",
                flag,
                "-w",
                "%{http_code} %{http_version} %{num_connects}\n",
            ]);
            curl.args(options).args([&site.url(path), "--next"]);
        }
        let output = stdout(curl.args(["-sS", flag, &site.url("/hello")]));
        let name = policy.split(' ').nth(1).unwrap();
        assert_eq!(
            output.strip_prefix(&servers::large_file()).unwrap(),
            format!(
                "200 {version} 1\n3 bytes\n200 {version} 0\n\
                 denied by policy {name}: the check on line 4 fails\n403 {version} 0\n\
                 200 {version} 0\nhello\n"
            )
        );
        assert_contains(&site.backend.next().head, "cookie: a=1; b=2\r\n");
        assert_contains(&read(&site.folder.path().join("head")), ": 1288890");
    }
    assert!(!site.nginx.seen().contains("DELETE"));
}

fn requests_keeps_a_session(policy: &str) {
    if lacks(&["python3", "nginx"]) {
        return;
    }
    let site = Site::new(policy);
    let script = "
import sys, requests
session, site = requests.Session(), sys.argv[1]
for response in [
    session.get(site + '/hello'),
    session.post(site + '/v1/chat', json={'score': 0.4123456789012345}),
    session.put(site + '/hello', data='x'),
    session.post(site + '/v1/upload', data=iter([b'ab', b'cde'])),
]:
    print(response.status_code, response.text[:16].strip())
";
    assert_eq!(
        stdout(site.run("python3").args(["-c", script, &site.url("")])),
        "200 hello\n200 29 bytes\n403 denied by policy\n200 5 bytes\n"
    );
}

fn git_clones(policy: &str) {
    if lacks(&["git", "nginx"]) {
        return;
    }
    let site = Site::new(policy);
    let git = |command: &mut Command, line: &str| {
        command
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(&site.folder);
        command.args(["-c", "user.name=A", "-c", "user.email=a@example.org"]);
        stdout(command.args(line.split(' ')))
    };
    let local = |line: &str| git(&mut Command::new("git"), line);
    local("init -q repo.git");
    site.write("repo.git/file", "the content\n");
    local("-C repo.git add file");
    // With so many branches to ask for, git compresses its request.
    for number in 0..30 {
        local(&format!("-C repo.git commit -q --allow-empty -m {number}"));
        local(&format!("-C repo.git branch b{number}"));
    }
    git(
        &mut site.run("git"),
        &format!("clone -q {} copy", site.url("/repo.git")),
    );
    assert_eq!(read(&site.folder.path().join("copy/file")), "the content\n");
    let fetch = site.backend.rest().pop().unwrap();
    let is_compressed = fetch.head.contains("content-encoding: gzip");
    assert_eq!(is_compressed, policy == HOSTS, "{}", fetch.head);
    assert!(is_compressed || fetch.length > 1024);
}

fn npm_installs_a_scoped_package(policy: &str) {
    if lacks(&["npm", "tar", "nginx"]) {
        return;
    }
    let site = Site::new(policy);
    let mut version = serde_json::json!({"name": "@scope/package", "version": "1.0.0"});
    site.write("package/package.json", version.to_string());
    site.write("package/index.js", "// the content\n");
    stdout(
        site.isolate(&mut Command::new("tar"))
            .args(["czf", "www/package.tgz", "package"]),
    );
    version["dist"] = serde_json::json!({"tarball": site.url("/package.tgz")});
    let index = serde_json::json!({
        "name": "@scope/package",
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": version},
    });
    site.write("www/@scope/package", index.to_string());
    site.write("package.json", "{}");
    let mut npm = site.run("npm");
    npm.env("npm_config_registry", site.url("/"));
    for name in ["cache", "userconfig"] {
        npm.env(format!("npm_config_{name}"), site.folder.path().join(name));
    }
    stdout(npm.args(["install", "--no-update-notifier", "@scope/package"]));
    let installed = site
        .folder
        .path()
        .join("node_modules/@scope/package/index.js");
    assert_eq!(read(&installed), "// the content\n");
    assert_contains(&site.nginx.seen(), "GET /@scope%2fpackage HTTP/1.1 200");
}

fn chromium_loads_a_page(policy: &str) {
    if lacks(&["chromium", "certutil", "nginx"]) {
        return;
    }
    let site = Site::new(policy);
    let mut page = "<script>var count = 0</script>".to_owned();
    for number in 0..20 {
        site.write(&format!("www/{number}.js"), "count += 1");
        page += &format!("<script src={number}.js></script>");
    }
    page += "<script>
        const put = new XMLHttpRequest();
        put.open('PUT', '/hello', false);
        put.send('x');
        const [{nextHopProtocol}] = performance.getEntriesByType('navigation');
        document.write(`${count} scripts on ${nextHopProtocol}, and ${put.status}`);
    </script>";
    site.write("www/page.html", page);

    // As the manual says.
    let manual = read(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/https.md").as_ref());
    let steps = manual
        .split("```")
        .find(|it| it.contains("certutil -d"))
        .unwrap();
    let steps = steps
        .lines()
        .filter(|it| it.starts_with("mkdir") || it.starts_with("certutil"));
    stdout(&mut site.run("true"));
    for step in steps {
        let mut shell = Command::new("sh");
        shell.args(["-c", &step.replace("~/.zkmbc-ca", "ca")]);
        stdout(site.isolate(&mut shell).env("HOME", site.folder.path()));
    }

    let mut browser = site.run("chromium");
    browser.args("--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking --dump-dom".split(' '));
    // Chromium takes the proxy from the environment only outside GNOME and KDE, and not for loopback.
    browser
        .env("XDG_CURRENT_DESKTOP", "none")
        .env("no_proxy", "<-loopback>");
    browser.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    browser
        .env("HOME", site.folder.path())
        .arg("--user-data-dir=profile");
    assert_contains(
        &stdout(browser.arg(site.url("/page.html"))),
        "20 scripts on h2, and 403",
    );
    assert!(!site.nginx.seen().contains("PUT"));
}
