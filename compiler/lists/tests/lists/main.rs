mod encodings;
mod formats;

fn name(text: &str) -> zkmbc_sets::CanonicalName {
    text.parse().unwrap()
}

#[test]
fn the_synthetic_list_takes_under_ten_bytes_a_name_in_a_bundle() {
    let measured = zkmbc_lists::benchmark(20_000, &|_, _| ()).unwrap();
    assert!(measured.leaves > 15_000, "{measured:?}");
    assert!(measured.bundle_bytes < 10 * measured.leaves, "{measured:?}");
}
