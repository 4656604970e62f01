//! The risky-surface gate: files that decide what gets installed or run, and who reviews it.

use std::sync::LazyLock;

use bstr::ByteSlice;
use globset::{Candidate, GlobBuilder, GlobSet};

use crate::report::Evidence;
use crate::{Change, ChangedFile, Error, Gate, Mode, SecretScanner};

/// A kind of risky file. Globs are separated by spaces, and `*` stays within one name.
struct Surface {
    rule: &'static str,
    message: &'static str,
    anywhere: &'static str,
    at_root: &'static str,
}

const DEPENDENCIES: Surface = Surface {
    rule: "dependencies",
    message: "This decides what gets installed; check each new package, source and install script.",
    anywhere: "requirements*.txt requirements*.in *[-_]requirements.txt requirements/*.txt \
        constraints.txt pyproject.toml setup.py setup.cfg pipfile pipfile.lock poetry.lock uv.lock \
        pdm.lock environment.yml environment.yaml manifest.in package.json package-lock.json \
        npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb .npmrc \
        .yarnrc .yarnrc.yml cargo.toml cargo.lock .cargo/config .cargo/config.toml go.mod go.sum \
        go.work go.work.sum gemfile gemfile.lock .gitmodules",
    at_root: "",
};

const CONTAINER: Surface = Surface {
    rule: "container",
    message: "This defines a container; check its base image, commands, mounts and privileges.",
    anywhere: "dockerfile containerfile *.dockerfile docker-compose*.yml docker-compose*.yaml \
        compose.yml compose.yaml",
    at_root: "",
};

const SCRIPT: Surface = Surface {
    rule: "script",
    message: "This runs commands on whichever machine builds the project; read each changed one.",
    anywhere: "makefile gnumakefile build.rs *.mk *.sh *.bash *.zsh",
    at_root: "",
};

const AUTOMATION: Surface = Surface {
    rule: "automation",
    message: "This runs on its own in CI or in a git hook; check what it runs and what it can reach.",
    anywhere: "jenkinsfile .remyx/validation.yaml",
    at_root: ".github .github/workflows .github/workflows/** .github/actions .github/actions/** \
        .circleci .circleci/** .husky .husky/** .githooks .githooks/** .gitlab-ci.yml \
        azure-pipelines.yml .travis.yml .pre-commit-config.yaml",
};

const REVIEW: Surface = Surface {
    rule: "review",
    message: "This decides who reviews changes or how git shows them; check that it hides nothing.",
    anywhere: "codeowners .gitattributes",
    at_root: "",
};

const AGENT: Surface = Surface {
    rule: "agent",
    message: "This instructs or configures coding agents; read it as you would a script.",
    // Below the root only the capitals count, since `docs/agents.md` is an ordinary page.
    anywhere: "AGENTS.md CLAUDE.md GEMINI.md agents.override.md claude.local.md .cursorrules \
        .windsurfrules .clinerules .mcp.json .claude .claude/** .codex .codex/** .cursor \
        .cursor/** .gemini/** .agents/**",
    at_root: "agents.md claude.md gemini.md review.md environment.md environments.md \
        .github/review.md .github/copilot-instructions.md .github/instructions/**",
};

const SURFACES: [&Surface; 6] = [
    &AUTOMATION,
    &AGENT,
    &DEPENDENCIES,
    &CONTAINER,
    &SCRIPT,
    &REVIEW,
];

/// Endings that make `Dockerfile.X` a page or a module about Dockerfiles.
const NOT_A_VARIANT: &[&str] = &[
    "md", "mdx", "rst", "txt", "html", "py", "rs", "go", "js", "jsx", "ts", "tsx",
];

const SHELLS: &[&str] = &["sh", "ash", "bash", "dash", "fish", "ksh", "zsh"];

/// One set for each of [`SURFACES`].
static GLOBS: LazyLock<[GlobSet; SURFACES.len()]> = LazyLock::new(|| {
    SURFACES.map(|surface| {
        let anywhere = surface
            .anywhere
            .split_whitespace()
            .map(|glob| format!("**/{glob}"));
        let globs = anywhere
            .chain(surface.at_root.split_whitespace().map(str::to_owned))
            .map(|glob| GlobBuilder::new(&glob).literal_separator(true).build());
        globs
            .collect::<Result<Vec<_>, _>>()
            .and_then(GlobSet::new)
            .expect("the globs are valid")
    })
});

/// Trips on each risky file that is added, edited or deleted, with one finding for each.
pub fn check(change: &mut Change, scanner: &SecretScanner) -> Result<Gate, Error> {
    let mut evidence = Evidence::new(scanner);
    for file in change.files().iter() {
        let surface = match by_name(&file.path) {
            None => by_content(change, file, &mut evidence)?,
            named => named,
        };
        if let Some(surface) = surface {
            evidence.trip(surface.rule, &file.path, None, surface.message.to_owned());
        }
    }
    Ok(evidence.into_gate())
}

fn by_name(path: &[u8]) -> Option<&'static Surface> {
    let lowercase = path.to_lowercase();
    let spellings = [
        Candidate::from_bytes(path),
        Candidate::from_bytes(&lowercase),
    ];
    SURFACES
        .into_iter()
        .zip(GLOBS.iter())
        .find(|(_, globs)| spellings.iter().any(|path| globs.is_match_candidate(path)))
        .map(|(surface, _)| surface)
        .or_else(|| is_dockerfile_variant(last_name(&lowercase)).then_some(&CONTAINER))
}

fn is_dockerfile_variant(name: &[u8]) -> bool {
    let name = name.to_str_lossy();
    let ending = name.rsplit('.').next().unwrap_or_default();
    name.split(['.', '-']).next() == Some("dockerfile") && !NOT_A_VARIANT.contains(&ending)
}

/// Recognises submodules, and shell scripts that are executable or have no extension.
fn by_content(
    change: &mut Change,
    file: &ChangedFile,
    evidence: &mut Evidence,
) -> Result<Option<&'static Surface>, Error> {
    let has_extension = last_name(&file.path)
        .iter()
        .skip(1)
        .any(|byte| *byte == b'.');
    for entry in file.entries() {
        if entry.mode == Mode::Gitlink {
            return Ok(Some(&DEPENDENCIES));
        }
        if entry.mode == Mode::Executable || !has_extension {
            match change.content(entry)? {
                Some(content) if has_shell_shebang(&content) => return Ok(Some(&SCRIPT)),
                None if file.new.as_ref() == Some(entry) => evidence.too_large(&file.path),
                _ => {}
            }
        }
    }
    Ok(None)
}

fn has_shell_shebang(content: &[u8]) -> bool {
    let interpreter = content
        .strip_prefix(b"#!")
        .and_then(|rest| rest.lines().next());
    interpreter.is_some_and(|line| {
        line.fields().any(|word| {
            SHELLS
                .iter()
                .any(|shell| last_name(word) == shell.as_bytes())
        })
    })
}

fn last_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}
