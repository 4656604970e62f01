//! Runs a recipe in a container whose only door is the registry proxy.

use std::future::pending;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use anyhow::Result;
use outrider_registry_proxy::Proxy;
use outrider_sandbox::{Ending, Mount, Spec, User, tree};
use outrider_sandbox_images::{GATEWAY_SOCKET, GATEWAY_URL, HELPER};

use crate::installer::Installer;
use crate::recipe::{DOOR, Recipe, SCRIPT};
use crate::source::file_name;
use crate::store::Entry;
use crate::{WORKSPACE, blocking};

/// The folder of an entry that lasts only as long as its install.
pub(crate) const TEMPORARY: &str = "temporary";
/// After this long, an install gives up the work that would only save time later.
const MAX_SPARE_TIME: Duration = Duration::from_mins(10);
/// The status of an install that failed, but has all that another try would get.
const INCOMPLETE: Ending = Ending::Exited(86);
/// The status of an install that worked only with something given up, such as a lockfile.
const INEXACT: Ending = Ending::Exited(87);
const LOG_TAIL_BYTES: usize = 3000;
const MAX_REPORTS: usize = 20;
const MAX_REPORT_BYTES: usize = 4096;

/// The end of the log of an install that failed.
pub(crate) type Failure = String;

impl Installer<'_> {
    /// A container for a recipe. It still needs a workspace.
    pub fn spec(&self) -> Spec {
        let spare = MAX_SPARE_TIME.min(self.request.limits.time / 2);
        let script = format!("{DOOR}/{SCRIPT}");
        Spec {
            image: self.request.image.into(),
            command: [HELPER, "run", "bash", &script].map(String::from).into(),
            env: vec![("OUTRIDER_SPARE_SECONDS".into(), spare.as_secs().to_string())],
            stdin: Vec::new(),
            working_dir: WORKSPACE.into(),
            user: User::for_this_process(),
            mounts: Vec::new(),
            owner: self.request.owner.clone(),
            limits: self.request.limits,
        }
    }

    /// Publishes the entry unless another try may do better, and otherwise withholds it. `finish`
    /// sees the entry once the container is gone.
    pub async fn build(
        &self,
        mut entry: Entry,
        mut spec: Spec,
        recipe: Recipe,
        finish: impl FnOnce(&mut Entry) + Send + 'static,
    ) -> Result<(Entry, Option<Failure>)> {
        let door = entry.path(TEMPORARY).join("door");
        fs::create_dir_all(&door)?;
        fs::write(door.join(SCRIPT), recipe.script + "finish\n")?;
        for (number, text) in recipe.files.into_iter().enumerate() {
            fs::write(door.join(number.to_string()), text)?;
        }
        tree::hand_over(&door, spec.user)?;
        spec.mounts.push(read_only(&door, DOOR));
        let socket = door.join(file_name(GATEWAY_SOCKET));
        let proxy = match Proxy::serve(&socket, GATEWAY_URL, recipe.registries) {
            Ok(proxy) => proxy,
            Err(error) => return Ok((entry.withhold()?, Some(format!("{error:#}")))),
        };

        let said = &mut entry.record.said;
        let on_report = |line: &[u8]| {
            if said.len() < MAX_REPORTS && (1..MAX_REPORT_BYTES).contains(&line.len()) {
                said.push(String::from_utf8_lossy(line).into_owned());
            }
        };
        let exit = self.engine.run(spec, on_report, pending()).await?;
        // A registry's outage must not decide what later runs get.
        let is_final = match exit.ending {
            INCOMPLETE | INEXACT => proxy.troubles().is_empty(),
            ending => ending == Ending::Exited(0),
        };
        let failure = (!matches!(exit.ending, Ending::Exited(0) | INEXACT)).then(|| {
            let mut lines = vec![tail(&exit.stderr_tail).to_owned()];
            lines.extend(proxy.troubles());
            lines.push(explain(exit.ending));
            lines.join("\n").trim_start().to_owned()
        });
        drop(proxy);

        blocking(move || {
            finish(&mut entry);
            // What is left counts towards the entry's size.
            tree::remove(&entry.path(TEMPORARY)).ok();
            let unmeasured = entry.measure().err();
            let unmeasured = unmeasured.map(|error| format!("Its files cannot be read: {error}"));
            let is_final = is_final && unmeasured.is_none();
            let failure = failure.or(unmeasured);
            entry.record.failure.clone_from(&failure);
            let entry = match is_final {
                true => entry.publish()?,
                false => entry.withhold()?,
            };
            Ok((entry, failure))
        })
        .await
    }
}

/// Creates the folder, and gives it to the sandbox's user.
pub(crate) fn writable(source: &Path, target: &str) -> io::Result<Mount> {
    fs::create_dir_all(source)?;
    tree::hand_over(source, User::for_this_process())?;
    Ok(Mount {
        writable: true,
        ..read_only(source, target)
    })
}

pub(crate) fn read_only(source: &Path, target: &str) -> Mount {
    Mount {
        source: source.into(),
        target: target.into(),
        writable: false,
    }
}

fn tail(log: &str) -> &str {
    let log = log.trim_end();
    &log[log.ceil_char_boundary(log.len().saturating_sub(LOG_TAIL_BYTES))..]
}

fn explain(ending: Ending) -> String {
    let limit = match ending {
        INCOMPLETE => return "The install went on without that.".into(),
        Ending::Exited(status) => return format!("The install ended with status {status}."),
        Ending::TimedOut | Ending::Stopped => "time",
        Ending::OutOfMemory => "memory",
        Ending::TooManyProcesses => "processes",
        Ending::DiskFull => "disk space",
        Ending::TooMuchOutput => "output",
    };
    format!("The install was stopped at the sandbox's limit on {limit}.")
}
