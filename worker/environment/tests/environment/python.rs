//! Against the machine's own package index.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::http::StatusCode;
use tokio::net::TcpListener;

use crate::rig::{Rig, assert_says};

const PYPROJECT: &str = r#"
[build-system]
requires = ["setuptools", "setuptools-scm"]
build-backend = "setuptools.build_meta"

[project]
name = "widgets"
dynamic = ["version"]
dependencies = ["six"]
optional-dependencies = { test = ["idna"], gpu = ["tomli-w"] }
scripts = { widgets = "widgets:main" }

[dependency-groups]
dev = ["mdurl"]

[tool.setuptools_scm]
version_file = "src/widgets/_version.py"

[tool.ruff]
"#;

#[tokio::test]
async fn a_package_is_tested_from_any_checkout_with_its_extras_groups_and_built_files() {
    let rig = Rig::new(&[
        ("pyproject.toml", PYPROJECT),
        (
            "requirements-dev.txt",
            "\u{feff}--index-url https://registry.invalid/simple\r\nzipp\r\n",
        ),
        ("src/widgets/__init__.py", "def main(): print('old')\n"),
        ("src/widgets/gone.py", ""),
        (
            "setup.py",
            "from setuptools import *\nsetup(ext_modules=[Extension('widgets.fast', ['fast.c'])])",
        ),
        (
            "fast.c",
            "#include <Python.h>\n\
             static PyModuleDef module = {PyModuleDef_HEAD_INIT, \"fast\"};\n\
             PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }\n",
        ),
    ])
    .await;
    rig.git(&rig.path("origin"), &["tag", "v1.2.3"]);
    let environment = rig.ensure(&["Python"]).await;

    let test = "import importlib.util as util, six, idna, mdurl, zipp\n\
                from widgets import _version, fast, new\n\
                def test_all():\n    \
                    assert _version.version == '1.2.3'\n    \
                    assert new.__file__ == '/workspace/src/widgets/new.py'\n    \
                    assert not util.find_spec('tomli_w') and not util.find_spec('widgets.gone')\n";
    let edits = [
        ("src/widgets/__init__.py", "def main(): print('edited')\n"),
        ("src/widgets/new.py", ""),
        ("tests/test_new.py", test),
    ];
    let tree = rig.checkout("tree", &edits);
    let script = "rm src/widgets/gone.py; pytest; uv run pytest; widgets; ruff --version";
    let output = rig.run(&environment, &tree, script).await;
    assert_eq!(output.matches("1 passed").count(), 2, "{output}");
    assert_says(&output, "edited\nruff ");
}

/// It has no packages.
async fn index_that_fails_once() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let has_failed = Arc::new(AtomicBool::new(false));
    let answer = async move || match has_failed.swap(true, Ordering::Relaxed) {
        true => StatusCode::NOT_FOUND,
        false => StatusCode::BAD_REQUEST,
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    url
}

#[tokio::test]
async fn uv_lock_decides_the_versions() {
    let pyproject = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\n\
                     dependencies = ['six']\n";
    let lock = r#"version = 1
requires-python = ">=3.9"

[[package]]
name = "app"
version = "1"
source = { virtual = "." }
dependencies = [{ name = "six", version = "1.15.0", source = { registry = "https://registry.invalid/simple" } }]

[[package]]
name = "six"
version = "1.15.0"
source = { registry = "https://registry.invalid/simple" }
wheels = [{ url = "https://registry.invalid/six-1.15.0-py2.py3-none-any.whl", hash = "sha256:8b74bedcbbbaca38ff6d7491d76f2b06b3592611af620f8426e82dddb04a5ced" }]
"#;
    let mut rig = Rig::new(&[("pyproject.toml", pyproject), ("uv.lock", lock)]).await;
    let script = "python -c 'import six; print(six.__version__)'";
    let environment = rig.ensure(&["Python"]).await;
    let tree = rig.checkout("tree", &[]);
    assert_eq!(rig.run(&environment, &tree, script).await, "1.15.0\n");
    assert_eq!(environment.notes(), [""; 0]);

    rig.setup_command = Some("uv sync --frozen".into());
    let environment = rig.ensure(&["Set-up command"]).await;
    assert_eq!(rig.run(&environment, &tree, script).await, "1.15.0\n");

    // What an outage made it settle for is not kept.
    rig.setup_command = None;
    rig.repository += "-fork";
    let index = index_that_fails_once().await;
    rig.settings = rig.settings.clone().with("UV_INDEX", &index);
    assert_eq!(rig.ensure(&["Python"]).await.notes().len(), 1);
    assert_eq!(rig.ensure(&["Python"]).await.notes(), [""; 0]);

    rig.commit(&[("uv.lock", &lock.replace("1.15.0", "0.0.77"))]);
    let environment = rig.ensure(&["Python"]).await;
    assert_says(&environment.notes()[0], "uv.lock could not be installed");
    assert_ne!(rig.run(&environment, &tree, script).await, "1.15.0\n");
}

#[tokio::test]
async fn poetry_and_pipenv_projects_in_subfolders_get_their_locked_versions() {
    let poetry = "[tool.poetry]\npackage-mode = false\n\
                  [tool.poetry.dependencies]\npython = '^3.9'\nsix = '^1.10'\n\
                  [tool.poetry.group.test.dependencies]\nmdurl = { version = '*' }\n";
    let rig = Rig::new(&[
        ("api/pyproject.toml", poetry),
        (
            "api/poetry.lock",
            "[[package]]\nname = 'six'\nversion = '1.15.0'\n",
        ),
        ("api/service.py", ""),
        ("my jobs/Pipfile", "[packages]\nidna = '*'\n"),
        (
            "my jobs/Pipfile.lock",
            r#"{"default": {"idna": {"version": "==3.7"}}}"#,
        ),
        ("docs/requirements.txt", "this is not installed"),
    ])
    .await;
    let environment = rig.ensure(&["Python"]).await;
    let script =
        "python -c 'import six, idna, mdurl, service; print(six.__version__, idna.__version__)'";
    let tree = rig.checkout("tree", &[]);
    assert_eq!(rig.run(&environment, &tree, script).await, "1.15.0 3.7\n");
}

#[tokio::test]
async fn another_python_is_installed_and_one_that_does_not_exist_is_a_failure() {
    let mut rig = Rig::new(&[("requirements.txt", "six\n")]).await;
    rig.python_version = "3.12";
    let environment = rig.ensure(&["Python"]).await;
    let script = "python -c 'import six, ssl, sqlite3'; python --version; pytest --version";
    let tree = rig.checkout("tree", &[]);
    assert_says(&rig.run(&environment, &tree, script).await, "Python 3.12.");

    rig.python_version = "3.11";
    let pyproject = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.12'\n";
    rig.commit(&[("pyproject.toml", pyproject)]);
    let environment = rig.ensure(&["Python"]).await;
    assert_says(&environment.notes()[0], "Python 3.11, so 3.12 is used");

    rig.python_version = "3.99";
    let environment = rig.try_ensure().await;
    let failure = environment.installs()[0].failure.as_ref().unwrap();
    assert_says(failure, "conda-forge has no python 3.99");
}
