//! `tgrepd uninstall`. Our folders may be shared with the user's own files, so only names that we
//! know are deleted, and a folder only once it is empty.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tgrepd_client::Client;
use tgrepd_daemon::config_edit;
use tgrepd_proto::{Home, say};

use crate::agents::AGENTS;
use crate::entry::{Entry, Launch, NAME};
use crate::place::Place;
use crate::plan::{LOCK_NAME, Plan};
use crate::{files, http, shell};

/// One step that fails does not keep the others from running.
#[derive(Default)]
struct Failures(usize);

impl Failures {
    fn note(&mut self, outcome: anyhow::Result<()>) {
        if let Err(error) = outcome {
            eprintln!("tgrepd: {error:#}");
            self.0 += 1;
        }
    }
}

pub(crate) fn uninstall(
    client: &Client,
    launch: anyhow::Result<Launch>,
    print: bool,
    purge: bool,
) -> anyhow::Result<()> {
    let (home, mut failures) = (&client.install.home, Failures::default());
    // Only a running daemon knows the index root that it was started with.
    let running = client.running_status().ok().flatten();
    let mut index_roots = index_roots(home);
    let in_use = running.as_ref().and_then(|status| status.configuration.get("index_root"));
    index_roots.extend(in_use.and_then(|root| root.as_str()).map(PathBuf::from));

    let removed =
        launch.and_then(|launch| remove_from_agents(client, &launch, print, &mut failures));
    failures.note(removed);
    failures.note(tgrepd_client::service::uninstall(client, print));
    if !print {
        tgrepd_client::stop(client, false)?;
    } else if running.is_some() {
        say!("Would stop the daemon");
    }
    failures.note(delete_files(home, &index_roots, print));
    if cfg!(windows) {
        failures.note(delete_program_copy(client, print));
    }

    let config = home.config_file();
    let (registry, trust) = (home.registry_file(), home.trust_file());
    let stored =
        [(&config, "settings"), (&registry, "registrations"), (&trust, "trusted repositories")];
    for (file, what) in stored {
        match (file.symlink_metadata().is_ok(), purge) {
            (true, true) => failures.note(remove_file(file, print)),
            (true, false) => {
                say!("Your {what} stay in {}; --purge deletes them.", file.display())
            }
            (false, _) => {}
        }
    }
    failures.note(remove_conversations(home, print, purge));
    if !print && home.custom.is_none() {
        for path in [home.default_index_root(), home.run_folder(), config] {
            let _ = path.parent().map(fs::remove_dir);
        }
    }
    ensure!(failures.0 == 0, "not all was removed; mend the above, and run this again");
    say!("The program itself stays: {}", client.install.program.display());
    Ok(())
}

fn remove_from_agents(
    client: &Client,
    launch: &Launch,
    print: bool,
    failures: &mut Failures,
) -> anyhow::Result<()> {
    let mut plan = Plan::new(&client.install.home, print)?;
    let recorded = plan.record.places.clone();
    for place in &recorded {
        failures.note(crate::remove(&mut plan, place, launch));
    }
    for agent in &AGENTS {
        let place = Place::find(agent, false)?;
        // A broken file that we were never in is none of our business.
        let has_our_hook = shell::is_installed(&place) && shell::is_current(&place, launch);
        if !recorded.contains(&place) && (has_our_hook || files::mentions(&place.config, NAME)) {
            failures.note(remove_unrecorded(&mut plan, &place, launch));
        }
    }
    plan.finish("No client has an entry to remove.")
}

/// An entry that serves another `TGREPD_HOME` belongs to that installation.
fn remove_unrecorded(plan: &mut Plan, place: &Place, launch: &Launch) -> anyhow::Result<()> {
    let entries = Entry::all(&plan.document(&place.config)?, place.agent);
    let is_anothers = |entry: &Entry| match http::address(entry) {
        Some(_) => !http::has_token_of(entry, plan.home),
        None => entry.variable("TGREPD_HOME") != launch.custom_home,
    };
    if !entries.iter().filter(|entry| entry.is_ours(launch)).any(is_anothers) {
        return crate::remove(plan, place, launch);
    }
    let (file, name) = (place.config.display(), place.agent.name);
    plan.note(format!(
        "the entry in {file} is for another TGREPD_HOME; `tgrepd setup {name} --remove` removes it"
    ));
    Ok(())
}

fn index_roots(home: &Home) -> BTreeSet<PathBuf> {
    let configured = config_edit::get(home, "index_root").ok();
    let configured = configured.and_then(|root| root.as_str().map(PathBuf::from));
    let from_variable = std::env::var_os("TGREP_INDEX_ROOT").map(PathBuf::from);
    [Some(home.default_index_root()), configured, from_variable].into_iter().flatten().collect()
}

fn delete_files(home: &Home, index_roots: &BTreeSet<PathBuf>, print: bool) -> anyhow::Result<()> {
    // Holding the daemon's lock keeps an open agent from starting another one meanwhile.
    let lock = File::options().write(true).open(home.lock_file()).ok().filter(|_| !print);
    if let Some(lock) = &lock {
        lock.try_lock().context("an agent has started the daemon again; close it first")?;
    }
    for root in index_roots.iter().filter(|root| tgrepd_daemon::has_indexes(root)) {
        if !print {
            tgrepd_daemon::delete_indexes(root);
            let is_left = tgrepd_daemon::has_indexes(root);
            ensure!(!is_left, "cannot delete all the indexes in {}", root.display());
        }
        report(print, &format!("the indexes in {}", root.display()));
    }
    let models = home.models_folder();
    if models.exists() {
        if !print {
            fs::remove_dir_all(&models)
                .with_context(|| format!("cannot delete {}", models.display()))?;
        }
        report(print, &format!("the models in {}", models.display()));
    }
    let logs = home.log_files();
    for file in logs.iter().chain([&home.http_file()]).filter(|file| file.exists()) {
        remove_file(file, print)?;
    }
    if print {
        return Ok(());
    }

    let run = home.run_folder();
    let _ = fs::remove_dir_all(home.tickets_folder());
    let notes = fs::read_dir(&run).into_iter().flatten().flatten().filter(|entry| {
        let name = entry.file_name();
        let hash = name.to_str().and_then(|name| name.strip_prefix("program-"));
        hash.is_some_and(|hash| hash.len() == 32 && u128::from_str_radix(hash, 16).is_ok())
            || name.to_str().is_some_and(|name| name.starts_with("flavour-"))
    });
    let named = ["daemon.sock", LOCK_NAME].map(|name| run.join(name));
    let known = [
        home.hold_file(),
        home.settings_lock_file(),
        home.build_queue_file(),
        home.http_lock_file(),
        home.pid_file(),
        home.lock_file(),
    ];
    for file in notes.map(|entry| entry.path()).chain(named).chain(known).chain(home.usage_files())
    {
        let _ = fs::remove_file(file);
    }
    drop(lock);
    for folder in
        [&run, &home.default_index_root()].map(PathBuf::as_path).into_iter().chain(logs[0].parent())
    {
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

fn remove_conversations(home: &Home, print: bool, purge: bool) -> anyhow::Result<()> {
    let (folder, files) = (home.conversations_folder(), tgrepd_daemon::conversation_files(home));
    if purge {
        files.iter().try_for_each(|file| remove_file(file, print))?;
    } else if !files.is_empty() {
        say!("Your conversations stay in {}; --purge deletes them.", folder.display());
    }
    if !print {
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

/// On Windows, the daemon and the shims run from a copy of the program.
fn delete_program_copy(client: &Client, print: bool) -> anyhow::Result<()> {
    let copy = tgrepd_client::stable_program(&client.install);
    if !copy.exists() || copy == client.install.program {
        return Ok(());
    }
    remove_file(&copy, print).context("an agent may still be running it")?;
    if !print {
        let folder = client.install.home.program_folder();
        let _ = ["placed.json", "lock"].map(|name| fs::remove_file(folder.join(name)));
        let _ = fs::remove_dir_all(folder.join("replaced"));
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

fn remove_file(path: &Path, print: bool) -> anyhow::Result<()> {
    if !print {
        fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))?;
    }
    report(print, &path.display().to_string());
    Ok(())
}

fn report(print: bool, what: &str) {
    say!("{} {what}", if print { "Would remove" } else { "Removed" });
}
