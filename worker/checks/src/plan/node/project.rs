//! The tools that one `package.json` uses.
//!
//! A script's text comes from the base and runs without the package manager, which would take it
//! from the change.

use serde_json::Value;

use crate::git::Tree;
use crate::plan::call::{Call, Scoped};
use crate::plan::has_above;
use crate::read::Format;
use crate::settings::from_json;
use crate::step::Tool;
use crate::text::regex;
use crate::{Kind, path};

/// How many commands one script may grow to, with the scripts that it runs.
const MAX_COMMANDS: usize = 32;
const LINT_SCRIPTS: &[&str] = &[
    "lint",
    "lint:js",
    "lint:ts",
    "format:check",
    "check-format",
    "prettier:check",
    "typecheck",
    "type-check",
    "check-types",
    "test:types",
    "test",
];

pub struct Project<'a> {
    tree: &'a Tree,
    dir: &'a str,
    manifest: Value,
}

fn call(command: &str) -> Call {
    let mut call = Call::parse_line(command)
        .into_iter()
        .next()
        .unwrap_or_default();
    // Older projects start Mocha as `_mocha`.
    if let Some(name) = call.program.strip_prefix('_') {
        call.program = name.into();
    }
    call
}

fn is_linter(call: &Call) -> bool {
    regex!("^(eslint|prettier|xo|standard|biome|oxlint|tsd|stylelint)$").is_match(&call.program)
        || call.program == "tsc" && call.has("--noEmit")
}

impl<'a> Project<'a> {
    pub fn new(tree: &'a Tree, dir: &'a str) -> Self {
        let manifest = from_json(tree.setting(dir, "package.json")).unwrap_or_default();
        Self {
            tree,
            dir,
            manifest,
        }
    }

    /// The commands of a script, with those of its hook and of the scripts that it runs.
    fn commands(&self, script: &str) -> Vec<String> {
        let runs_script = regex!(
            r"^(?:npm|pnpm|yarn)(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)(?: --)?( .*)?$"
        );
        let mut pending = vec![format!("npm run {script}")];
        let mut commands = Vec::new();
        for _ in 0..4 * MAX_COMMANDS {
            let Some(command) = pending.pop() else { break };
            let found = runs_script.captures(&command);
            let text = |name: &str| self.manifest["scripts"][name].as_str();
            match found.as_ref().and_then(|it| Some((it, text(&it[1])?))) {
                Some((found, own)) => {
                    let own = format!("{own}{}", found.get(2).map_or("", |rest| rest.as_str()));
                    let hook = text(&format!("pre{}", &found[1])).unwrap_or("");
                    let parts = hook.split("&&").chain(own.split("&&")).map(str::trim);
                    let parts: Vec<_> = parts
                        .filter(|it| !it.is_empty())
                        .take(MAX_COMMANDS)
                        .collect();
                    pending.extend(parts.into_iter().rev().map(String::from));
                }
                None if command == format!("npm run {script}") => {}
                None => commands.push(command),
            }
        }
        commands
    }

    fn typed(&self, script: &str) -> String {
        let has = |lockfile| has_above(self.tree, self.dir, &[lockfile]);
        match () {
            () if has("pnpm-lock.yaml") => format!("pnpm run {script}"),
            () if has("yarn.lock") => format!("yarn run {script}"),
            () => format!("npm run {script}"),
        }
    }

    fn depends_on(&self, package: &str) -> bool {
        ["dependencies", "devDependencies"]
            .iter()
            .any(|kind| self.manifest[kind].get(package).is_some())
    }

    /// The build script, and what the test script does before it starts the tests.
    pub fn build(&self) -> Option<Tool> {
        let mut commands = self.commands("build");
        let has_script = !commands.is_empty();
        let before = self.test_commands().0.into_iter();
        commands.extend(
            before
                .filter(|it| !commands.contains(it))
                .collect::<Vec<_>>(),
        );
        let mut tool = Tool::script(
            Kind::Build,
            self.dir,
            &commands.join(" && "),
            Format::Findings,
        );
        tool.prepares = true;
        if has_script {
            tool.plain = self.typed("build");
        }
        (!commands.is_empty()).then_some(tool)
    }

    /// What comes before the test runner, and the runner.
    fn test_commands(&self) -> (Vec<String>, Option<String>) {
        let mut commands = self.commands("test");
        commands.retain(|it| !is_linter(&call(it)) && !regex!(r"^(echo|exit)\b").is_match(it));
        let known = commands.iter().position(|it| self.runner(it).is_some());
        commands.truncate(known.map_or(usize::MAX, |at| at + 1));
        let runner = commands.pop();
        (commands, runner)
    }

    pub fn tests(&self) -> Option<Scoped> {
        let Some(command) = self.test_commands().1 else {
            let mut runners = ["vitest", "jest", "mocha"].into_iter();
            return self.runner(runners.find(|name| self.depends_on(name))?);
        };
        let mut tests = self.runner(&command).unwrap_or_else(|| Scoped {
            tool: Tool::script(Kind::Tests, self.dir, &command, Format::AnyTests),
            usage: Default::default(),
        });
        tests.tool.plain = self.typed("test");
        Some(tests)
    }

    pub fn runner(&self, command: &str) -> Option<Scoped> {
        let call = call(command);
        let starts_jest = |word: &String| regex!(r"(^|/)jest(\.js)?$").is_match(word);
        let (program, format) = match &*call.program {
            "jest" => ("jest", Format::Jest),
            "react-scripts" if call.has("test") => ("react-scripts test", Format::Jest),
            "vitest" => ("vitest run", Format::Vitest),
            "mocha" => ("mocha", Format::Mocha),
            "node" if call.has("--test") => ("node --test", Format::NodeTest),
            "tsx" if call.has("--test") => ("tsx --test", Format::NodeTest),
            "node" if call.arguments.iter().any(starts_jest) => {
                ("NODE_OPTIONS=--experimental-vm-modules jest", Format::Jest)
            }
            _ => return None,
        };
        let chooses_output = regex!(
            r"^-([Rbwu]|-(test|run|ci|json|watch.*|bail|update.*|passWithNoTests|(test-)?reporter.*|outputFile.*|.*[cC]overage.*|experimental-vm-modules))$"
        );
        let mut usage = call.usage(self.tree, self.dir, |option| {
            !chooses_output.is_match(option)
        });
        usage
            .scope
            .retain(|place| self.tree.has_folder(place) || self.tree.has("", place));
        let mut tool = Tool::new(Kind::Tests, self.dir, &usage.command(program), format);
        // Tests that run from what the build wrote cannot be picked by their sources.
        let built = call
            .arguments
            .iter()
            .find(|word| regex!(r"^(\./)?(dist|build|out|lib)(/|$)").is_match(word));
        if let Some(built) = built.filter(|_| usage.scope.is_empty()) {
            tool = match format {
                Format::NodeTest => Tool::script(Kind::Tests, self.dir, command, format),
                _ => Tool::script(
                    Kind::Tests,
                    self.dir,
                    &format!("{} {}", tool.command, crate::text::quote(built)),
                    format,
                ),
            };
        }
        Some(Scoped { tool, usage })
    }

    fn lint_commands(&self) -> Vec<(String, Call)> {
        let commands = LINT_SCRIPTS.iter().flat_map(|script| self.commands(script));
        let parsed = commands.map(|command| (call(&command), command));
        parsed
            .filter(|(call, _)| is_linter(call))
            .map(|(call, command)| (command, call))
            .collect()
    }

    fn is_configured(&self, tool: &str, key: &str) -> bool {
        let mut own = self.tree.settings_in(self.dir);
        let names = [format!(".{tool}rc"), format!("{tool}.config.")];
        self.depends_on(tool)
            && (self.manifest.get(key).is_some()
                || own.any(|file| names.iter().any(|name| path::name(file).starts_with(name))))
    }

    /// ESLint and Prettier, which take files.
    pub fn linters(&self) -> Vec<Scoped> {
        let commands = self.lint_commands();
        let mut linters = Vec::new();
        for (program, key, check, fix) in [
            ("eslint", "eslintConfig", "eslint", "eslint --fix"),
            (
                "prettier",
                "prettier",
                "prettier --list-different",
                "prettier --write",
            ),
        ] {
            let written = commands
                .iter()
                .map(|(_, call)| call)
                .find(|it| it.program == program);
            if written.is_none() && !self.is_configured(program, key) {
                continue;
            }
            let call = written.cloned().unwrap_or_default();
            let keep = |option: &str| {
                let chooses_output = regex!(
                    r"^-([flwo]|-(fix|format|check|write|list-different|cache.*|max-warnings|ext|output-file))$"
                );
                !chooses_output.is_match(option) && (program, option) != ("prettier", "-c")
            };
            let usage = call.usage(self.tree, self.dir, keep);
            let format = match program {
                "eslint" => Format::Eslint {
                    warnings_fail: call.has("--max-warnings"),
                },
                _ => Format::Unformatted,
            };
            let tool = Tool::new(Kind::Lint, self.dir, &usage.command(check), format)
                .covering(&usage.everything(self.dir, "."))
                .fixed_by(&usage.command(fix));
            linters.push(Scoped { tool, usage });
        }
        linters
    }

    /// The type checker and other linters, which choose their own files.
    pub fn whole_linters(&self) -> Vec<Tool> {
        let mut commands = self.lint_commands();
        commands.retain(|(_, call)| !matches!(&*call.program, "eslint" | "prettier"));
        let mut commands: Vec<_> = commands.into_iter().map(|(command, _)| command).collect();
        let runs_tsc = |command: &String| call(command).program == "tsc";
        let builds = self
            .commands("build")
            .into_iter()
            .chain(self.test_commands().0);
        if self.tree.has(self.dir, "tsconfig.json")
            && self.depends_on("typescript")
            && !builds.chain(commands.clone()).any(|it| runs_tsc(&it))
        {
            commands.push("tsc --noEmit".into());
        }
        commands.sort();
        commands.dedup();
        let tool = |command: &String| Tool::script(Kind::Lint, self.dir, command, Format::Findings);
        commands.iter().map(tool).collect()
    }

    pub fn name(&self) -> Option<&str> {
        self.manifest["name"].as_str()
    }
}
