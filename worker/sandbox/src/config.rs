//! The container's configuration: every isolation setting is here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bollard::models::{
    ContainerCreateBody, ContainerInspectResponse, HealthConfig, HostConfig,
    HostConfigCgroupnsModeEnum, HostConfigLogConfig, MountBindOptions,
    MountBindOptionsPropagationEnum, MountType, ResourcesUlimits,
};
use serde_json::{Value, json};

use crate::{Description, Error, HOME, Limits, Mount, Spec, User};

/// The container's own timer runs this much longer than the worker's, so it fires only
/// in an orphan.
const ORPHAN_GRACE: Duration = Duration::from_secs(2);

/// `nproc` counts all threads of a uid on the host, so it needs room for the others.
const NPROC_HEADROOM: u64 = 8192;

pub(crate) fn locked_down(spec: &Spec, engine: &Description) -> Result<ContainerCreateBody, Error> {
    validate(spec)?;
    let lifetime = spec.limits.time.saturating_add(ORPHAN_GRACE);
    // Docker tidies the path, and an untidy one would not read back the same.
    let working_dir: PathBuf = Path::new(&spec.working_dir).components().collect();
    let has_stdin = Some(!spec.stdin.is_empty());
    Ok(ContainerCreateBody {
        image: Some(spec.image.clone()),
        entrypoint: Some(vec![
            "/usr/bin/timeout".into(),
            "--signal=KILL".into(),
            lifetime.as_secs_f64().to_string(),
        ]),
        cmd: Some(spec.command.clone()),
        env: Some(
            spec.env
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect(),
        ),
        working_dir: Some(working_dir.display().to_string()),
        user: Some(format!("{}:{}", spec.user.uid, spec.user.gid)),
        labels: Some(spec.owner.labels()),
        // Beside `NetworkMode: none`, this skips Docker's network set-up, which is slow.
        network_disabled: Some(true),
        open_stdin: has_stdin,
        stdin_once: has_stdin,
        healthcheck: Some(HealthConfig {
            test: Some(vec!["NONE".into()]),
            ..Default::default()
        }),
        host_config: Some(host_config(spec, engine)),
        ..Default::default()
    })
}

fn validate(spec: &Spec) -> Result<(), Error> {
    let limits = &spec.limits;
    let amounts = [
        limits.memory_bytes,
        limits.pids.into(),
        limits.disk_bytes,
        limits.output_bytes,
    ];
    let problem = if spec.user.uid == 0 || spec.user.gid == 0 {
        "its user or group is root"
    } else if spec.command.is_empty() {
        "it has no command"
    } else if spec
        .env
        .iter()
        .any(|(name, _)| name.is_empty() || name.contains('='))
    {
        "the name of a variable is empty or holds `=`"
    } else if amounts.contains(&0) || limits.time.is_zero() {
        // Docker would read it as "unlimited".
        "one of its limits is zero"
    } else if !(0.01..).contains(&limits.cpus) {
        "its CPU limit is below 0.01"
    } else {
        return Ok(());
    };
    Err(Error::InvalidSpec(problem))
}

fn host_config(spec: &Spec, engine: &Description) -> HostConfig {
    let Spec {
        limits,
        user: User { uid, gid },
        ..
    } = spec;
    let enforced = engine.enforced;
    let cpus = limits.cpus.min(engine.cpus.into());
    // These folders live in memory, and one that is full should leave room to say so.
    let tmpfs_bytes = limits.disk_bytes.min(limits.memory_bytes.div_ceil(2));
    let tmpfs = format!("rw,exec,nosuid,nodev,size={tmpfs_bytes}");
    HostConfig {
        privileged: Some(false),
        cap_drop: Some(vec!["ALL".into()]),
        security_opt: Some(vec!["no-new-privileges".into()]),
        readonly_rootfs: Some(true),
        init: Some(true),
        network_mode: Some("none".into()),
        ipc_mode: Some("private".into()),
        cgroupns_mode: Some(HostConfigCgroupnsModeEnum::PRIVATE),
        // Output reaches the worker through attach, and never the daemon's disk.
        log_config: Some(HostConfigLogConfig {
            typ: Some("none".into()),
            config: None,
        }),
        mounts: (!spec.mounts.is_empty()).then(|| spec.mounts.iter().map(bind).collect()),
        tmpfs: Some(HashMap::from([
            ("/tmp".into(), format!("{tmpfs},mode=1777")),
            (HOME.into(), format!("{tmpfs},mode=700,uid={uid},gid={gid}")),
        ])),
        shm_size: Some(signed(tmpfs_bytes)),
        memory: enforced.memory.then_some(signed(limits.memory_bytes)),
        // Memory plus swap.
        memory_swap: enforced.swap.then_some(signed(limits.memory_bytes)),
        pids_limit: enforced.pids.then_some(limits.pids.into()),
        nano_cpus: enforced.cpu.then_some((cpus * 1e9) as i64),
        ulimits: Some(ulimits(limits, enforced.pids)),
        ..Default::default()
    }
}

fn bind(mount: &Mount) -> bollard::models::Mount {
    bollard::models::Mount {
        typ: Some(MountType::BIND),
        source: Some(mount.source.to_string_lossy().into_owned()),
        target: Some(mount.target.clone()),
        read_only: Some(!mount.writable),
        bind_options: Some(MountBindOptions {
            propagation: Some(MountBindOptionsPropagationEnum::RPRIVATE),
            // A host mount below a read-only source would stay writable.
            non_recursive: Some(true),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn ulimits(limits: &Limits, docker_limits_pids: bool) -> Vec<ResourcesUlimits> {
    let ulimit = |name: &str, value| ResourcesUlimits {
        name: Some(name.into()),
        soft: Some(signed(value)),
        hard: Some(signed(value)),
    };
    let mut ulimits = vec![ulimit("core", 0), ulimit("fsize", limits.disk_bytes)];
    if !docker_limits_pids {
        // Holds a fork bomb until the watchdog's next round.
        ulimits.push(ulimit("nproc", u64::from(limits.pids) + NPROC_HEADROOM));
    }
    ulimits
}

fn signed(amount: u64) -> i64 {
    amount.try_into().unwrap_or(i64::MAX)
}

/// Fails unless Docker kept every requested setting. It drops some with only a warning.
pub(crate) fn check_applied(
    requested: &ContainerCreateBody,
    created: &ContainerInspectResponse,
) -> Result<(), Error> {
    let mut actual = json!(created.config);
    actual["HostConfig"] = json!(created.host_config);
    if let Some(setting) = first_missing(&json!(requested), &actual) {
        return Err(Error::NotApplied(setting.join(".")));
    }
    // An image's VOLUME would be writable space that no limit covers.
    match created
        .config
        .as_ref()
        .and_then(|config| config.volumes.as_ref()?.first())
    {
        Some(volume) => Err(Error::ImageVolume(volume.clone())),
        None => Ok(()),
    }
}

/// The path to the first part of `wanted` that `actual` lacks. `actual` may have more.
fn first_missing<'a>(wanted: &'a Value, actual: &Value) -> Option<Vec<&'a str>> {
    let present = match (wanted, actual) {
        (Value::Object(fields), _) => {
            return fields.iter().find_map(|(name, field)| {
                let rest = first_missing(field, &actual[name])?;
                Some([vec![name.as_str()], rest].concat())
            });
        }
        (Value::Array(items), _) => items.iter().all(|item| {
            let mut candidates = actual.as_array().into_iter().flatten();
            candidates.any(|candidate| first_missing(item, candidate).is_none())
        }),
        // Docker leaves out what is false.
        (Value::Bool(false), Value::Null) => true,
        _ => wanted == actual,
    };
    (!present).then(Vec::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn additions_are_fine_and_losses_are_named() {
        let wanted =
            json!({"Host": {"Mounts": [{"ReadOnly": true}, {"ReadOnly": false}], "Pids": 9}});
        let check =
            |host| first_missing(&wanted, &json!({"Host": host})).map(|path| path.join("."));

        let kept = json!({"Mounts": [{}, {"ReadOnly": true, "More": 1}], "Pids": 9, "More": 1});
        assert_eq!(check(kept), None);
        let writable = json!({"Mounts": [{}, {}], "Pids": 9});
        assert_eq!(check(writable).unwrap(), "Host.Mounts");
        let unlimited = json!({"Mounts": [{}, {"ReadOnly": true}], "Pids": 0});
        assert_eq!(check(unlimited).unwrap(), "Host.Pids");
    }
}
