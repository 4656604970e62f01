//! Small projects with code and tests, and edits that a scripted agent makes to them.

use super::GitRepo;

/// Python with no manifest, so that nothing needs installing.
pub fn plain_python(repo: &GitRepo) {
    repo.commit(&[
        ("greeter/__init__.py", ""),
        (
            "greeter/core.py",
            "def greet(name):\n    return f\"hello {name}\"\n",
        ),
        ("tests/__init__.py", ""),
        (
            "tests/test_core.py",
            "import unittest\n\nfrom greeter.core import greet\n\n\n\
             class GreetTest(unittest.TestCase):\n    def test_greets(self):\n        \
             self.assertTrue(greet(\"ann\").startswith(\"hello ann\"))\n",
        ),
    ]);
}

pub const ADD_FAREWELL: &str =
    r#"printf 'def farewell(name):\n    return f"goodbye {name}"\n' > greeter/parting.py"#;
pub const WIRE_FAREWELL: &str = r#"printf 'from greeter.parting import farewell\n\n\ndef greet(name):\n    return f"hello {name}, {farewell(name)}"\n' > greeter/core.py"#;
pub const TEST_FAREWELL: &str = r#"printf '\n    def test_parts(self):\n        self.assertIn("goodbye ann", greet("ann"))\n' >> tests/test_core.py"#;
pub const MISSPELL_FAREWELL: &str = "sed -i s/goodbye/godbye/ greeter/parting.py";
pub const RESPELL_FAREWELL: &str = "sed -i s/godbye/goodbye/ greeter/parting.py";

/// [`plain_python`] with a dependency, pytest and ruff.
pub fn packaged_python(repo: &GitRepo) {
    plain_python(repo);
    repo.commit(&[(
        "pyproject.toml",
        "[project]\nname = \"greeter\"\nversion = \"1\"\ndescription = \"Greets\"\n\
         dependencies = [\"six\"]\n\n\
         [dependency-groups]\ndev = [\"pytest\", \"ruff\"]\n\n\
         [build-system]\nrequires = [\"flit_core\"]\nbuild-backend = \"flit_core.buildapi\"\n\n\
         [tool.ruff]\nline-length = 100\n\n[tool.ruff.format]\nquote-style = \"double\"\n",
    )]);
}

pub fn rust_crate(repo: &GitRepo) {
    repo.commit(&[
        (".gitignore", "/target\n/Cargo.lock\n"),
        (
            "Cargo.toml",
            "[package]\nname = \"greeter\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n\
             [dependencies]\nitoa = \"1\"\n",
        ),
        (
            "src/lib.rs",
            "pub fn greet(times: u32) -> String {\n    \
             format!(\"hello x{}\", itoa::Buffer::new().format(times))\n}\n",
        ),
    ]);
}
