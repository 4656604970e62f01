//! Decides what a repository needs, and assembles it in order.

use std::sync::Arc;

use anyhow::Result;
use outrider_registry_proxy::Settings;
use outrider_sandbox::Engine;

use crate::container::Failure;
use crate::ecosystem::{self, Project};
use crate::layer::Layer;
use crate::source::Source;
use crate::store::{Claim, Store};
use crate::{Environment, Install, Request, blocking};

pub(crate) struct Installer<'a> {
    pub engine: &'a Engine,
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub request: &'a Request<'a>,
    pub source: Arc<Source>,
    pub progress: &'a (dyn Fn(&str) + Send + Sync),
}

/// An environment in the making.
#[derive(Default)]
pub(crate) struct Stack {
    pub environment: Environment,
    /// Names all that is in it, since a layer is built on that.
    pub key: String,
    /// The programs that the image has itself, each followed by its version.
    pub in_image: Vec<String>,
}

impl Installer<'_> {
    pub async fn install_all(&self) -> Result<Environment> {
        let mut stack = Stack::default();
        let notes = &mut stack.environment.notes;
        let projects = ecosystem::find_projects(&self.source, notes);
        let command = self.request.setup_command.map(str::trim);
        let layers = match command.filter(|command| !command.is_empty()) {
            Some(command) => vec![Layer::for_command(command, projects)],
            None => Layer::for_each_present(projects),
        };
        if !layers.is_empty() {
            self.look_at_image(&mut stack).await?;
        }
        for layer in layers {
            let name = layer.name.to_owned();
            let failure = match self.add_toolchains(&mut stack, &layer.projects).await? {
                None => self.add_layer(&mut stack, layer).await?,
                failure => failure,
            };
            stack.environment.installs.push(Install { name, failure });
        }
        Ok(stack.environment)
    }

    async fn add_toolchains(
        &self,
        stack: &mut Stack,
        projects: &[Project],
    ) -> Result<Option<Failure>> {
        for project in projects {
            let project = project.clone();
            let (source, python) = (self.source.clone(), self.request.python_version.to_owned());
            let wishes = blocking(move || project.toolchains(&source, &python)).await?;
            for wish in wishes {
                if let Some(failure) = self.add_toolchain(stack, &wish).await? {
                    return Ok(Some(failure));
                }
            }
        }
        Ok(None)
    }

    /// Tells the user if `what` has to be waited for or installed.
    pub async fn claim(&self, stack: &mut Stack, key: &str, what: &str) -> Result<Claim> {
        let waiting = || (self.progress)(&format!("Waiting for another run: {what}"));
        let claim = self.store.claim(key, waiting).await?;
        if matches!(claim, Claim::Vacant(_)) {
            stack.environment.started_a_container = true;
            (self.progress)(what);
        }
        Ok(claim)
    }
}
