//! One command, and what to run it on.

use crate::git::{Diff, Tree};
use crate::read::Format;
use crate::text::{self, quote_file};
use crate::{Kind, path};

/// How the base runs one tool.
#[derive(Clone, Debug)]
pub struct Tool {
    pub kind: Kind,
    pub dir: String,
    /// Shell text, which the targets follow.
    pub command: String,
    /// The command for the whole project.
    pub plain: String,
    pub format: Format,
    /// Like `command`, but it rewrites the files.
    pub fixer: Option<String>,
    /// False for a script that chooses its own files.
    pub takes_targets: bool,
    /// Whether later tools need what it builds.
    pub prepares: bool,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub tool: Tool,
    pub targets: Vec<Target>,
    /// A target that the base has, to learn whether the tool works there when it has none of these.
    pub probe: Option<Target>,
    /// How many more targets the change affects from further away.
    pub distant: usize,
}

#[derive(Clone, Debug)]
pub struct Target {
    /// The file; for a package, one that any tree with the package has.
    pub file: String,
    /// Shell text that names the package.
    pub package: Option<String>,
    pub has_new_tests: bool,
}

impl Tool {
    pub fn new(kind: Kind, dir: &str, command: &str, format: Format) -> Self {
        Self {
            kind,
            dir: dir.into(),
            command: command.into(),
            plain: command.into(),
            format,
            fixer: None,
            takes_targets: true,
            prepares: false,
        }
    }

    /// A script that chooses its own files.
    pub fn script(kind: Kind, dir: &str, command: &str, format: Format) -> Self {
        Self {
            takes_targets: false,
            ..Self::new(kind, dir, command, format)
        }
    }

    /// Sets the arguments that stand for the whole project.
    pub fn covering(self, everything: &str) -> Self {
        let plain = format!("{} {everything}", self.command).trim().into();
        Self { plain, ..self }
    }

    pub fn fixed_by(self, fixer: &str) -> Self {
        let fixer = Some(fixer.into());
        Self { fixer, ..self }
    }

    /// The step, unless there is nothing to run the tool on.
    pub fn on(self, targets: impl IntoIterator<Item = Target>) -> Option<Step> {
        let targets: Vec<_> = targets.into_iter().collect();
        (!targets.is_empty() || !self.takes_targets).then_some(Step {
            tool: self,
            targets,
            probe: None,
            distant: 0,
        })
    }

    /// `command` as it is typed at the repository's root.
    pub fn typed(&self, command: &str) -> String {
        let line = match &*self.dir {
            "" => command.into(),
            dir => format!("cd {} && {command}", quote_file(dir)),
        };
        text::one_line(&line, 600)
    }
}

impl Target {
    pub fn file(file: &str) -> Self {
        Self {
            file: file.into(),
            package: None,
            has_new_tests: false,
        }
    }
}

impl Step {
    /// The targets as shell text.
    pub fn arguments(&self) -> String {
        let word = |target: &Target| {
            let file = path::below(&self.tool.dir, &target.file).unwrap_or(&target.file);
            target.package.clone().unwrap_or_else(|| quote_file(file))
        };
        let targets = self.targets.iter().filter(|_| self.tool.takes_targets);
        targets.map(word).collect::<Vec<_>>().join(" ")
    }

    pub fn typed(&self) -> String {
        let command = format!("{} {}", self.tool.command, self.arguments());
        self.tool.typed(&command)
    }

    /// Takes as its probe the file nearest to its first target that `fits`.
    pub fn probing(self, base: &Tree, fits: impl Fn(&str) -> bool) -> Self {
        let mut near = path::upwards(path::parent(&self.targets[0].file))
            .take_while(|dir| path::below(&self.tool.dir, dir).is_some())
            .flat_map(|dir| base.under(dir));
        let probe = near.find(|file| fits(file)).map(Target::file);
        drop(near);
        Self { probe, ..self }
    }

    /// The step on only those targets that `keep` accepts, if there are any.
    pub fn only(&self, keep: impl Fn(&Target) -> bool) -> Option<Self> {
        let targets: Vec<_> = self.targets.iter().filter(|it| keep(it)).cloned().collect();
        (!targets.is_empty()).then(|| Self {
            targets,
            ..self.clone()
        })
    }

    /// The same step for the base tree, if that has anything to run it on.
    pub fn at_base(&self, diff: &Diff) -> Option<Self> {
        if !diff.base.has_folder(&self.tool.dir) {
            return None;
        }
        let targets = self.targets.iter().filter_map(|target| {
            let file = match target.package {
                Some(_) => &target.file,
                None => diff.origin(&target.file),
            };
            path::below(&self.tool.dir, file)?;
            diff.base.has("", file).then(|| Target {
                file: file.into(),
                ..target.clone()
            })
        });
        self.tool.clone().on(targets)
    }
}
