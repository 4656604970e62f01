use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::*;

const ENTRY_BYTES: usize = 100_000;

fn vacant(store: &Store, key: &str) -> Entry {
    match store.try_claim(key).unwrap() {
        Some(Claim::Vacant(entry)) => entry,
        _ => panic!("{key} is not vacant"),
    }
}

fn add(store: &Store, key: &str) -> Entry {
    let mut entry = vacant(store, key);
    fs::write(entry.path("data"), [1; ENTRY_BYTES]).unwrap();
    entry.measure().unwrap();
    entry.publish().unwrap()
}

fn ready(store: &Store) -> String {
    let name = |path: PathBuf| path.file_name().unwrap().display().to_string();
    let mut names: Vec<_> = store.list(READY).into_iter().map(name).collect();
    names.sort();
    names.concat()
}

#[tokio::test]
async fn the_entries_unused_for_longest_go_unless_they_are_held() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path(), ENTRY_BYTES as u64 * 7 / 2);
    let held = add(&store, "a");
    for key in ["b", "c", "d", "e"] {
        tokio::time::sleep(Duration::from_millis(20)).await;
        add(&store, key);
    }
    let used_again = store.claim("b", || ()).await.unwrap();
    assert!(matches!(used_again, Claim::Cached(_)));
    drop(used_again);

    store.trim().unwrap();
    assert_eq!(ready(&store), "abe");
    Store::new(dir.path(), 0).trim().unwrap();
    assert_eq!(ready(&store), "a");
    assert!(held.path("data").exists());
    assert_eq!(store.list(SPENT), [""; 0].map(PathBuf::from));
}

#[test]
fn a_withheld_entry_outlasts_a_sweep_and_is_never_offered() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path(), 0);
    let entry = vacant(&store, "a");
    fs::write(entry.path("half"), "").unwrap();
    store.trim().unwrap();
    let entry = entry.withhold().unwrap();
    store.trim().unwrap();
    assert!(entry.path("half").exists());
    assert!(!vacant(&store, "a").path("half").exists());
}

#[tokio::test]
async fn a_killed_builder_is_waited_for_and_its_work_is_not_used() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path(), 0);
    let folder = dir.path().join(BUILDING).join("a");
    fs::create_dir_all(folder.join("half")).unwrap();
    let mut builder = Command::new("sh")
        .args(["-c", "exec 9<.; flock 9; echo held; exec sleep 60"])
        .current_dir(&folder)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(builder.stdout.take().unwrap())
        .lines()
        .next();

    let claim = store.claim("a", || builder.kill().unwrap()).await.unwrap();
    assert_eq!(builder.wait().unwrap().code(), None);
    assert!(matches!(claim, Claim::Vacant(entry) if !entry.path("half").exists()));
}

#[tokio::test]
async fn an_entry_with_a_damaged_record_is_built_again() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path(), 0);
    fs::write(add(&store, "a").path(RECORD), "{").unwrap();
    let claim = store.claim("a", || ()).await.unwrap();
    assert!(matches!(claim, Claim::Vacant(_)));
}

#[tokio::test]
async fn only_an_incomplete_entry_is_built_again_after_a_day() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path(), 0);
    let (now, long_ago) = (SystemTime::now(), SystemTime::now() - FAILURE_LIFE * 2);
    for (key, failure, built, is_kept) in [
        ("a", Some("log"), now, true),
        ("b", Some("log"), long_ago, false),
        ("c", None, long_ago, true),
    ] {
        let mut entry = vacant(&store, key);
        entry.record.failure = failure.map(String::from);
        let record = entry.publish().unwrap().path(RECORD);
        File::open(record).unwrap().set_modified(built).unwrap();
        // A process that another test starts may hold the lock for a moment.
        File::open(dir.path().join(READY).join(key))
            .unwrap()
            .lock()
            .unwrap();
        let claim = store.claim(key, || ()).await.unwrap();
        assert_eq!(matches!(claim, Claim::Cached(_)), is_kept, "{key}");
    }
}
