//! What a file's path and first lines say about it.

use bstr::ByteSlice;

use crate::paths::{extension, has_folder, listed, name_of, starts_with_any};

const TEST_FOLDERS: &str = "test tests __tests__ __mocks__ __snapshots__ __fixtures__ testdata e2e \
    runtime-tests integration-tests integration_tests";
const DATA_FOLDERS: &str = "testdata __fixtures__ __snapshots__ node_modules";
const VENDOR_FOLDERS: &str = "vendor _vendor vendored third_party __generated__ .yarn";
const SAMPLE_FOLDERS: &str = "example examples _examples sample samples demo demos doc docs bench \
    benches benchmark benchmarks script scripts notebooks .github";
const OTHER_LANGUAGES: &str = "astro c cc clj cljs coffee cpp cr cs cu cuh cxx dart elm erl ex exs \
    f f90 fs gleam groovy h hh hpp hs java jl kt lua m ml mm mojo nim php pl pm pyx r rb res scala \
    sol svelte swift vb vue zig";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    Rust,
    /// TypeScript too.
    JavaScript,
    Go,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Product,
    Test,
    /// An example, a benchmark or a maintainer's script.
    Sample,
    /// Written by a tool or by another project.
    Generated,
    /// Input for tests, which need not be valid code.
    Data,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match extension(path) {
            "py" | "pyw" => Some(Self::Python),
            "rs" => Some(Self::Rust),
            "go" => Some(Self::Go),
            other => listed("ts tsx mts cts js jsx mjs cjs", other).then_some(Self::JavaScript),
        }
    }

    /// Whether a call finds its method by name alone, while the program runs.
    pub fn is_duck_typed(self) -> bool {
        matches!(self, Self::Python | Self::JavaScript)
    }
}

pub fn is_in_another_language(path: &str) -> bool {
    listed(OTHER_LANGUAGES, &extension(path).to_ascii_lowercase())
}

/// Whether `path` is a test or belongs to one, by the conventions of the four languages.
pub fn is_test_file(path: &[u8]) -> bool {
    let path = &*path.to_str_lossy();
    let name = name_of(path);
    if name.ends_with(".go") {
        // Go compiles every other file into the product, whatever it is called.
        let top = path.split('/').next().unwrap_or_default();
        return name.ends_with("_test.go")
            || has_folder(path, "testdata tests e2e")
            || listed(TEST_FOLDERS, top);
    }
    let mut parts = name.split('.');
    let stem = parts.next().unwrap_or_default();
    parts.next_back();
    has_folder(path, TEST_FOLDERS)
        || (path.starts_with("spec/") && Language::of(path) == Some(Language::JavaScript))
        || stem.starts_with("test_")
        || stem.ends_with("_test")
        || stem.ends_with("_tests")
        || starts_with_any(name, "setupTests. jest.setup. vitest.setup.")
        || listed(
            "conftest.py tests.py tests.rs test.rs test.js test.ts",
            name,
        )
        || parts.any(|part| listed("test spec test-d cy e2e e2e-spec", part))
}

impl Role {
    pub fn of_path(path: &str) -> Self {
        let (top, _) = path.split_once('/').unwrap_or_default();
        let name = name_of(path);
        let endings = ".min.js .min.mjs .bundle.js .d.ts .d.mts .d.cts _pb2.py _pb2_grpc.py .pb.go";
        let is_test = is_test_file(path.as_bytes());
        if has_folder(path, DATA_FOLDERS) || (is_test && has_folder(path, "fixtures data")) {
            Self::Data
        } else if has_folder(path, VENDOR_FOLDERS)
            || top == "dist"
            || endings.split(' ').any(|ending| name.ends_with(ending))
        {
            Self::Generated
        } else if is_test {
            Self::Test
        } else if listed(SAMPLE_FOLDERS, top)
            || (has_folder(path, "examples benches benchmarks") && !has_folder(path, "src"))
            || name.contains(".stories.")
            || name.contains(".bench.")
        {
            Self::Sample
        } else {
            Self::Product
        }
    }

    pub fn of(path: &str, text: &str) -> Self {
        let says_generated = |line: &str| {
            let line = line.trim_start().to_ascii_lowercase();
            line.starts_with(['/', '#', '*'])
                && (line.contains("@generated")
                    || (line.contains("generated") && line.contains("do not edit")))
        };
        match Self::of_path(path) {
            Self::Data => Self::Data,
            _ if text.lines().take(10).any(says_generated) => Self::Generated,
            _ if is_minified(path, text) => Self::Generated,
            role => role,
        }
    }
}

pub fn is_minified(path: &str, text: &str) -> bool {
    listed("js mjs cjs", extension(path))
        && text.len() > 4096
        && text.len() / text.lines().count() > 1000
}
