//! Makes the header with cbindgen, and compares it with the committed one.

#[test]
fn the_header_is_what_the_source_gives() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let mut header = Vec::new();
    let bindings = builder.with_src("src/ffi.rs").generate();
    bindings.unwrap().write(&mut header);
    // cbindgen can put only an enum's whole name before its constants.
    let header = (String::from_utf8(header).unwrap()).replace("ZKMBC_ACTION_KIND_", "ZKMBC_");

    let path = "generated/zkmbc_verifier.h";
    if std::env::var_os("ZKMBC_GENERATE").is_some() {
        std::fs::write(path, &header).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(
        committed.lines().eq(header.lines()),
        "{path} is stale: run `ZKMBC_GENERATE=1 cargo test --test header`"
    );
}
