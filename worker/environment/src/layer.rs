//! One install of a repository's own dependencies.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use outrider_registry_proxy::Settings;

use crate::container::{Failure, TEMPORARY, read_only, writable};
use crate::ecosystem::Project;
use crate::installer::{Installer, Stack};
use crate::recipe::Recipe;
use crate::source::{Source, file_name};
use crate::store::{self, Claim, Entry};
use crate::{WORKSPACE, blocking, node_modules};

/// The folder of an entry that package managers install into.
const HOME: &str = "home";
/// The folder of an entry that was the install's checkout. Only what the install added stays.
const TREE: &str = "tree";
const TASK_FILES: &[&str] = &["Makefile", "GNUmakefile", "justfile", "Taskfile.yml"];

#[derive(Clone)]
pub(crate) struct Layer {
    pub name: &'static str,
    pub projects: Vec<Project>,
    command: Option<String>,
}

impl Layer {
    /// The command may use any package manager, whatever manifests there are.
    pub fn for_command(command: &str, projects: Vec<Project>) -> Self {
        Self {
            name: "Set-up command",
            projects,
            command: Some(command.into()),
        }
    }

    pub fn for_each_present(projects: Vec<Project>) -> Vec<Self> {
        let present = projects.into_iter().filter(Project::is_present);
        let layer = |project: Project| Self {
            name: project.ecosystem.name(),
            projects: vec![project],
            command: None,
        };
        present.map(layer).collect()
    }

    /// Where containers have [`HOME`]. With `-built` after it, they have [`TREE`].
    fn home(&self) -> String {
        let name = self.command.as_ref().map_or(self.name, |_| "setup");
        format!("/opt/environment/{}", name.to_lowercase())
    }

    /// A command or manifest also depends on the files that it names.
    fn key(&self, below: &str, repository: &str, source: &Source) -> Result<String> {
        let command = self.command.as_deref().unwrap_or_default();
        let words = command.split(|c: char| c.is_whitespace() || ";&|()<>=\"'".contains(c));
        let tasks = self.command.iter().flat_map(|_| TASK_FILES).copied();
        let mut named: HashSet<_> = words
            .map(file_name)
            .chain(tasks)
            .map(String::from)
            .collect();
        for project in &self.projects {
            named.extend(project.included_names(source)?);
        }
        let matters = |path: &str| {
            let mut projects = self.projects.iter();
            named.contains(file_name(path)) || projects.any(|project| project.depends_on(path))
        };
        let request = [below, repository, self.name, command];
        Ok(store::key(
            request.into_iter().chain(source.fingerprint(matters)),
        ))
    }

    fn recipe(&self, source: &Source, settings: &Settings) -> Result<Recipe> {
        let mut recipe = Recipe::new();
        recipe.export("OUTRIDER_PREFIX", &self.home());
        for project in &self.projects {
            let registries = match settings.registries(project.ecosystem.registry()) {
                Err(_) if !project.is_present() => continue,
                registries => registries?,
            };
            project.prepare(source, &registries, &self.home(), &mut recipe)?;
        }
        match &self.command {
            Some(command) => recipe.step(&["run_setup_command", command]),
            None => self.projects[0].install(source, &mut recipe)?,
        }
        for project in &self.projects {
            project.ecosystem.finish(&mut recipe);
        }
        recipe.step(&["keep_only_what_was_built"]);
        Ok(recipe)
    }
}

impl Installer<'_> {
    /// What a failed install did achieve is added too.
    pub async fn add_layer(&self, stack: &mut Stack, layer: Layer) -> Result<Option<Failure>> {
        let home = layer.home();
        for project in &layer.projects {
            project.ecosystem.activate(&home, &mut stack.environment);
        }
        stack.environment.put_on_path(&format!("{home}/bin"));
        let (keyed, source) = (layer.clone(), self.source.clone());
        let (below, repository) = (stack.key.clone(), self.request.repository.to_owned());
        let key = blocking(move || keyed.key(&below, &repository, &source)).await?;
        let what = match layer.command {
            Some(_) => "Running the set-up command".into(),
            None => format!("Installing the {} dependencies", layer.name),
        };
        let (entry, failure) = match self.claim(stack, &key, &what).await? {
            Claim::Cached(entry) => {
                let failure = entry.record.failure.clone();
                (entry, failure)
            }
            Claim::Vacant(entry) => self.install(stack, layer, entry).await?,
        };
        stack.key = store::key([&*key, if failure.is_some() { "failed" } else { "" }]);

        let environment = &mut stack.environment;
        for (folder, target) in [(HOME, home.clone()), (TREE, home + "-built")] {
            let source = entry.path(folder);
            let mount = source.exists().then(|| read_only(&source, &target));
            environment.mounts.extend(mount);
        }
        for folder in &entry.record.node_folders {
            let installed = entry.path(TREE).join(folder).join(node_modules::NAME);
            environment.node_modules.push((folder.clone(), installed));
        }
        environment.notes.extend(entry.record.said.iter().cloned());
        environment.leases.push(Arc::new(entry));
        Ok(failure)
    }

    async fn install(
        &self,
        stack: &Stack,
        layer: Layer,
        entry: Entry,
    ) -> Result<(Entry, Option<Failure>)> {
        let (source, settings) = (self.source.clone(), self.settings.clone());
        let git_dir = entry.path(TEMPORARY).join("git");
        let mut spec = self.spec();
        let below = stack.environment.clone();
        // The entry goes along, so that it stays locked if this future is dropped meanwhile.
        let (entry, spec, recipe) = blocking(move || {
            let tree = entry.path(TREE);
            source.check_out(&git_dir, &tree)?;
            spec.mounts = vec![
                writable(&tree, WORKSPACE)?,
                writable(&entry.path(HOME), &layer.home())?,
                writable(&git_dir, &format!("{WORKSPACE}/.git"))?,
                read_only(&source.objects(), &format!("{WORKSPACE}/.git/objects")),
            ];
            below.attach(&mut spec, &tree, &entry.path(TEMPORARY).join("scratch"))?;
            Ok((entry, spec, layer.recipe(&source, &settings)))
        })
        .await?;
        let recipe = match recipe {
            Ok(recipe) => recipe,
            Err(error) => return Ok((entry.withhold()?, Some(format!("{error:#}")))),
        };
        let (source, below) = (self.source.clone(), stack.environment.node_modules.len());
        let find_node_modules = move |entry: &mut Entry| {
            // A layer above Node's has only the mount points of Node's folders.
            if below == 0 {
                entry.record.node_folders = node_modules::find(&source, &entry.path(TREE));
            }
        };
        self.build(entry, spec, recipe, find_node_modules).await
    }
}
