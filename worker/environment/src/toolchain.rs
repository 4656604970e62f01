//! Compilers and interpreters: the image's own, or else conda-forge's.
//!
//! The containers here see nothing of a repository, which is why all may share their results.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use outrider_registry_proxy::Kind;
use outrider_sandbox::Spec;

use crate::WORKSPACE;
use crate::container::{Failure, TEMPORARY, read_only, writable};
use crate::installer::{Installer, Stack};
use crate::recipe::{Recipe, STEPS};
use crate::store::{self, Claim, Entry};

const INSTALLER: &str = include_str!("../scripts/toolchain.py");
const INSTALLER_NEEDS: &str = include_str!("../scripts/toolchain-requirements.txt");
const PREFIX: &str = "prefix";
/// How often the channel is asked again for the newest version that fits.
const REFRESH: Duration = Duration::from_hours(30 * 24);

/// A toolchain that a repository needs.
#[derive(Debug, PartialEq)]
pub(crate) struct Wish {
    /// Its name on conda-forge.
    pub package: &'static str,
    /// The program that shows that an image has it.
    pub program: &'static str,
    /// The version as it was asked for, if it was.
    pub asked: Option<String>,
    /// The constraint on conda's versions that honours it, unless none can.
    pub exact: Option<String>,
    /// Constraints to fall back on, best first. With none, no other version will do.
    pub fallbacks: Vec<String>,
    /// Why `asked` is not what the user would expect.
    pub note: Option<String>,
}

impl Installer<'_> {
    /// Learns the image's `PATH` and programs.
    pub async fn look_at_image(&self, stack: &mut Stack) -> Result<()> {
        stack.key = store::key([env!("CARGO_PKG_VERSION"), STEPS, self.request.image]);
        let key = stack.key.clone();
        let what = "Looking at the sandbox image";
        let entry = match self.claim(stack, &key, what).await? {
            Claim::Cached(entry) => entry,
            Claim::Vacant(entry) => {
                let mut recipe = Recipe::new();
                recipe.step(&["describe_image"]);
                let spec = self.spec_without_repository(&entry)?;
                match self.build(entry, spec, recipe, |_| ()).await? {
                    (entry, None) => entry,
                    (_, Some(log)) => bail!("the sandbox image does not work:\n{log}"),
                }
            }
        };
        let mut said = entry.record.said.iter().cloned();
        let path = said.next().unwrap_or_default();
        stack.environment.set("PATH", &path);
        stack.in_image = said.collect();
        stack.environment.leases.push(Arc::new(entry));
        Ok(())
    }

    pub async fn add_toolchain(&self, stack: &mut Stack, wish: &Wish) -> Result<Option<Failure>> {
        stack.environment.notes.extend(wish.note.clone());
        if stack.in_image.iter().any(|found| wish.is_met_by(found)) {
            return Ok(None);
        }
        let (package, asked) = (wish.package, wish.asked.as_deref().unwrap_or("*"));
        let lacking = format!("conda-forge has no {package} {asked}");
        for constraint in wish.exact.iter().chain(&wish.fallbacks) {
            let entry = match self.toolchain(stack, package, constraint).await? {
                Ok(entry) => Arc::new(entry),
                Err(log) => return Ok(Some(format!("Cannot install {package}:\n{log}"))),
            };
            let environment = &mut stack.environment;
            environment.leases.push(entry.clone());
            // An entry with no version remembers that the channel has none.
            let Some(version) = entry.record.said.first() else {
                continue;
            };
            if wish.asked.is_some() && wish.exact.as_ref() != Some(constraint) {
                let note = format!("{lacking}, so {version} is used.");
                environment.notes.push(note);
            }
            let target = place(package);
            let mount = read_only(&entry.path(PREFIX), &target);
            environment.mounts.push(mount);
            environment.put_on_path(&format!("{target}/bin"));
            stack.key = store::key([&stack.key, package, version]);
            return Ok(None);
        }
        Ok(Some(format!(
            "{lacking}. Ask for another version, or name a `sandbox-image` that has this one."
        )))
    }

    async fn toolchain(
        &self,
        stack: &mut Stack,
        package: &str,
        constraint: &str,
    ) -> Result<Result<Entry, Failure>> {
        let period = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() / REFRESH.as_secs();
        let (image, period) = (self.request.image, period.to_string());
        let key = store::key([INSTALLER, image, package, constraint, &period]);
        let what = format!("Installing the toolchain {package} {constraint}");
        let entry = match self.claim(stack, &key, &what).await? {
            Claim::Cached(entry) => return Ok(Ok(entry)),
            Claim::Vacant(entry) => entry,
        };
        let recipe = match self.toolchain_recipe(package, constraint) {
            Ok(recipe) => recipe,
            Err(error) => return Ok(Err(format!("{error:#}"))),
        };
        let mut spec = self.spec_without_repository(&entry)?;
        let prefix = writable(&entry.path(PREFIX), &place(package))?;
        spec.mounts.push(prefix);
        let (entry, failure) = self.build(entry, spec, recipe, |_| ()).await?;
        Ok(failure.map_or(Ok(entry), Err))
    }

    fn spec_without_repository(&self, entry: &Entry) -> Result<Spec> {
        let empty = entry.path(TEMPORARY).join("workspace");
        Ok(Spec {
            mounts: vec![writable(&empty, WORKSPACE)?],
            ..self.spec()
        })
    }

    fn toolchain_recipe(&self, package: &str, constraint: &str) -> Result<Recipe> {
        let mut recipe = Recipe::new();
        let index = recipe.admit(&self.settings.registries(Kind::Pypi)?[0]);
        let channel = recipe.admit(&self.settings.registries(Kind::Conda)?[0]);
        let (needs, installer) = (recipe.file(INSTALLER_NEEDS), recipe.file(INSTALLER));
        let step = ["install_toolchain", &index, &needs, &installer];
        recipe.step(&[step, [&channel, package, constraint, &place(package)]].concat());
        Ok(recipe)
    }
}

impl Wish {
    /// An operator's image is taken at its word, except where only one version will do.
    fn is_met_by(&self, in_image: &str) -> bool {
        let (program, version) = in_image.split_once(' ').unwrap_or((in_image, ""));
        let is_asked = |asked| format!("{version}.").starts_with(&format!("{asked}."));
        let fits = !self.fallbacks.is_empty() || self.asked.as_ref().is_none_or(is_asked);
        program == self.program && fits
    }
}

fn place(package: &str) -> String {
    format!("/opt/toolchains/{package}")
}

/// The numbers of a version such as `v20.1`. Nothing else of a repository's text reaches conda.
pub(crate) fn numbers(version: &str) -> Option<Vec<u32>> {
    let parts = version.trim().trim_start_matches('v').split('.');
    let numbers: Vec<_> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    (numbers.len() <= 3).then_some(numbers)
}

/// The constraint for all versions that start with these numbers.
pub(crate) fn series(numbers: &[u32]) -> String {
    let numbers = numbers.iter().map(|number| format!("{number}."));
    numbers.collect::<String>() + "*"
}
