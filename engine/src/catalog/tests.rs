//! The catalog on the recursive watcher, with a real file system.

use std::fs;

use super::*;
use crate::real_path;

struct Fixture {
    catalog: Catalog,
    root: PathBuf,
    _top: tempfile::TempDir,
}

impl Fixture {
    fn new(files: &[&str]) -> Fixture {
        let top = tempfile::tempdir().unwrap();
        let root = real_path(top.path()).unwrap().join("root");
        files.iter().for_each(|file| write(&root, file, ""));
        // Unsettled stamps would have the root listed again whatever the watcher says.
        wait_until(|| {
            files
                .iter()
                .all(|file| rule_stamp(&root.join(file), SystemTime::now()) != Some(Stamp::UNSURE))
        });
        let catalog = Catalog::new(&root, None, Arc::new(Watcher::new(&root, usize::MAX)));
        Fixture { catalog, root, _top: top }
    }

    fn files(&self) -> Vec<String> {
        self.catalog.files().map(|(path, _)| path.to_path().display().to_string()).collect()
    }

    fn synced(&mut self) -> Vec<String> {
        self.catalog.sync();
        self.files()
    }

    /// Applies events for these paths, and no others.
    fn hear(&mut self, paths: &[&str]) {
        let mut suspects = Suspects::default();
        let paths = paths.iter().map(|path| RelPath::new(path.as_bytes())).collect();
        self.catalog.respell(paths, &mut suspects);
        self.catalog.take_events(suspects);
    }
}

fn write(root: &Path, file: &str, text: &str) {
    fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
    fs::write(root.join(file), text).unwrap();
}

/// In two steps, since Wine ignores a rename that changes only the case.
fn change_case(root: &Path, from: &str, to: &str) {
    fs::rename(root.join(from), root.join("between")).unwrap();
    fs::rename(root.join("between"), root.join(to)).unwrap();
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn each_sync_shows_the_writes_before_it_and_leaves_no_marker() {
    let mut tree = Fixture::new(&[".git/HEAD", ".git/tgrepd-marker-1-1", "old/a"]);
    assert_eq!(tree.synced(), ["old/a"]);
    write(&tree.root, "old/b", "");
    assert_eq!(tree.synced(), ["old/a", "old/b"]);
    write(&tree.root, "new/deep/c", "");
    change_case(&tree.root, "old/a", "old/A");
    fs::remove_file(tree.root.join("old/b")).unwrap();
    assert_eq!(tree.synced(), ["new/deep/c", "old/A"]);
    assert_eq!(fs::read_dir(tree.root.join(".git")).unwrap().count(), 1);
}

#[test]
fn events_alone_keep_the_catalog_level() {
    let mut tree = Fixture::new(&[".git/HEAD", "a"]);
    change_case(&tree.root, "a", "A");
    write(&tree.root, "b", "");
    wait_until(|| {
        tree.catalog.keep_up();
        tree.files() == ["A", "b"]
    });
}

/// Other systems may take too long over a marker, which is then rightly given up.
#[cfg(target_os = "linux")]
#[test]
fn a_quiet_tree_is_not_listed_again() {
    let mut tree = Fixture::new(&[".git/HEAD", "a"]);
    wait_until(|| {
        let listed = tree.catalog.listed;
        tree.catalog.sync();
        tree.catalog.listed == listed
    });
}

#[test]
fn a_silent_watch_is_found_out() {
    let mut tree = Fixture::new(&[".git/HEAD", "old/a"]);
    tree.catalog.watcher.deafen();
    write(&tree.root, "old/b", "");
    assert_eq!(tree.synced(), ["old/a", "old/b"]);
    wait_until(|| {
        tree.catalog.sync();
        tree.catalog.watches().1.is_some_and(|why| why.contains("did not report"))
    });
}

#[test]
fn without_a_git_folder_nothing_is_watched_or_written() {
    let mut tree = Fixture::new(&["a"]);
    write(&tree.root, "b", "");
    assert_eq!(tree.synced(), ["a", "b"]);
    assert_eq!(tree.catalog.watches().0, 0);
    assert_eq!(fs::read_dir(&tree.root).unwrap().count(), 2);
}

#[test]
fn a_root_that_is_deleted_and_made_again_is_followed() {
    let mut tree = Fixture::new(&[".git/HEAD", "a"]);
    fs::remove_dir_all(&tree.root).unwrap();
    wait_until(|| {
        tree.catalog.keep_up();
        tree.catalog.watches().0 == 0 && fs::create_dir(&tree.root).is_ok()
    });
    write(&tree.root, ".git/HEAD", "");
    write(&tree.root, "b", "");
    assert_eq!(tree.synced(), ["b"]);
}

#[test]
fn an_event_under_another_name_leaves_only_true_names() {
    let mut tree = Fixture::new(&["src/a long name", "src/case", "src/kept"]);
    fs::remove_file(tree.root.join("src/a long name")).unwrap();
    tree.hear(&["src/ALONGN~1"]);
    assert_eq!(tree.files(), ["src/case", "src/kept"]);
    change_case(&tree.root, "src/case", "src/CASE");
    tree.hear(&["src/case", "src/CASE", "SRC/KEPT"]);
    assert_eq!(tree.files(), ["src/CASE", "src/kept"]);
}
