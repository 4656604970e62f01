use std::time::Duration;

use outrider_sandbox::{Ending, MAX_LINE_BYTES};

use crate::rig::Rig;

pub const MIB: u64 = 1 << 20;
pub const HOLD_200_MIB: &str =
    "python -c 'import time; held = b\"x\" * (200 << 20); time.sleep(60)'";
pub const START_40_PROCESSES: &str = "for _ in {1..40}; do sleep 60 & done; wait";

#[tokio::test]
async fn time_is_limited_and_earlier_output_is_kept() {
    let mut rig = Rig::new().await;
    rig.spec.limits.time = Duration::from_secs(2);
    let ran = rig.run("trap '' TERM; printf begun; sleep 60").await;
    assert_eq!((ran.ending, &*ran.stdout), (Ending::TimedOut, "begun"));
}

#[tokio::test]
async fn memory_is_limited() {
    let mut rig = Rig::new().await;
    rig.spec.limits.memory_bytes = 64 * MIB;
    assert_eq!(rig.run(HOLD_200_MIB).await.ending, Ending::OutOfMemory);
}

#[tokio::test]
async fn processes_are_limited() {
    let mut rig = Rig::new().await;
    rig.spec.limits.pids = 20;
    let ran = rig.run(START_40_PROCESSES).await;
    assert_eq!(ran.ending, Ending::TooManyProcesses);
    assert!(
        ran.stderr.contains("Resource temporarily unavailable"),
        "{ran:?}"
    );
}

#[tokio::test]
async fn cpu_is_limited_and_clamped_to_the_host() {
    let mut rig = Rig::new().await;
    let quota = "cd /sys/fs/cgroup; cut -d' ' -f1 cpu.max || cat cpu/cpu.cfs_quota_us";
    rig.spec.limits.cpus = 0.5;
    assert_eq!(rig.stdout(quota).await, "50000");
    rig.spec.limits.cpus = 1e6;
    assert_eq!(
        rig.stdout(quota).await,
        format!("{}00000", rig.engine.describe().cpus)
    );
}

#[tokio::test]
async fn growth_of_the_workspace_is_limited() {
    let mut rig = Rig::new().await;
    rig.spec.limits.disk_bytes = 2 * MIB;
    let three_files = "for n in 1 2 3; do head -c 1M /dev/zero >$$-$RANDOM-$n; done";
    for script in [
        three_files,
        &format!("mkdir hidden; cd hidden; chmod 300 .; {three_files}; sleep 60"),
        "touch empty-{1..600}; sleep 60",
    ] {
        assert_eq!(rig.run(script).await.ending, Ending::DiskFull, "{script}");
    }
    assert_eq!(
        rig.stdout("head -c 1M /dev/zero >fits; echo ok").await,
        "ok"
    );
}

#[tokio::test]
async fn one_file_cannot_pass_the_disk_limit() {
    let mut rig = Rig::new().await;
    rig.spec.limits.disk_bytes = 2 * MIB;
    assert_eq!(
        rig.run("head -c 50M /dev/zero >big").await.ending,
        Ending::DiskFull
    );
    assert_eq!(rig.path("workspace/big").metadata().unwrap().len(), 2 * MIB);
}

#[tokio::test]
async fn scratch_folders_are_capped_and_there_are_no_core_dumps() {
    let mut rig = Rig::new().await;
    rig.spec.limits.disk_bytes = 2 * MIB;
    let sizes = rig
        .stdout("df -h --output=size /tmp ~ /dev/shm | xargs; ulimit -Hc")
        .await;
    assert_eq!(sizes, "Size 2.0M 2.0M 2.0M\n0");
}

#[tokio::test]
async fn output_is_limited_on_both_streams() {
    let mut rig = Rig::new().await;
    rig.spec.limits.output_bytes = 100_000;
    let ran = rig.run("yes").await;
    assert_eq!(
        (ran.ending, ran.stdout.lines().count()),
        (Ending::TooMuchOutput, 50_000)
    );
    assert_eq!(rig.run("yes >&2").await.ending, Ending::TooMuchOutput);
}

#[tokio::test]
async fn a_long_line_is_cut_and_stderr_keeps_its_end() {
    let rig = Rig::new().await;
    let ran = rig
        .run("head -c 9M /dev/zero; printf '\\nnext'; seq 20000 >&2")
        .await;
    assert_eq!(
        ran.stdout.lines().map(str::len).collect::<Vec<_>>(),
        [MAX_LINE_BYTES, 4]
    );
    assert_eq!(ran.stderr.len(), 16 << 10);
    assert!(ran.stderr.ends_with("19999\n20000\n"));
}
