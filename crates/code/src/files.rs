//! What a file's path says about it.

use bstr::ByteSlice;

const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "__mocks__",
    "__snapshots__",
    "__fixtures__",
    "testdata",
    "e2e",
];

/// Whether `path` is a test or belongs to one, by the conventions of the four languages.
pub fn is_test_file(path: &[u8]) -> bool {
    let path = path.to_str_lossy();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    if name.ends_with(".go") {
        // Go compiles every other file into the product, whatever it is called.
        let is_data = folders.split('/').any(|folder| folder == "testdata");
        let top = folders.split('/').next().unwrap_or_default();
        return name.ends_with("_test.go") || is_data || TEST_FOLDERS.contains(&top);
    }
    let mut parts = name.split('.');
    let stem = parts.next().unwrap_or_default();
    parts.next_back();
    folders
        .split('/')
        .any(|folder| TEST_FOLDERS.contains(&folder))
        || stem.starts_with("test_")
        || stem.ends_with("_test")
        || stem.ends_with("_tests")
        || matches!(
            name,
            "conftest.py" | "tests.py" | "tests.rs" | "test.rs" | "test.js"
        )
        || parts.any(|part| matches!(part, "test" | "spec" | "test-d" | "cy" | "e2e" | "e2e-spec"))
}
