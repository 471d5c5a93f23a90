//! Clients write and search while other files churn and a killer ends, freezes and damages things.
//! Every answer must be the one that a scan gives. `TGREPD_CHAOS_STRIKES` makes it longer.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::random::{Random, seeds};
use crate::support::{Sandbox, signal, wait_until};

const CLIENTS: u64 = 3;

struct Chaos {
    sandbox: Sandbox,
    /// Has no daemon to be killed: its clients scan in their own process.
    oracle: Sandbox,
    seed: u64,
    is_over: AtomicBool,
    checked: AtomicU64,
    from_index: AtomicU64,
}

impl Chaos {
    fn writer(&self, number: u64) -> (Random, String) {
        let folder = self.sandbox.repo.join(format!("w{number}"));
        fs::create_dir(&folder).unwrap();
        let mut random = Random::new(self.seed * 100 + number, &folder);
        random.fill(15);
        (random, folder.to_str().unwrap().to_owned())
    }

    fn client(&self, number: u64) {
        let (mut random, folder) = self.writer(number);
        let anywhere = [("TGREP_ALLOWED_ROOTS", self.sandbox.repo.to_str().unwrap())];
        let (mut mcp, mut scanning) =
            (self.sandbox.mcp_with(&anywhere), self.oracle.mcp_with(&anywhere));
        let essence = |result: &Value| {
            let content = &result["structuredContent"];
            json!([content["matches"], content["totalMatches"], content["error"]["code"]])
        };
        while !self.is_over.load(Ordering::Relaxed) {
            if random.one_in(2) {
                random.edit();
            }
            let arguments =
                json!({"pattern": random.pattern(false), "path": folder, "maxResults": 5000});
            let result = mcp.call("tgrep_search", arguments.clone());
            // A call that two daemons in a row died under fails, and says so.
            if result["structuredContent"]["error"]["code"] == "BACKEND_UNAVAILABLE" {
                continue;
            }
            let (mut ours, mut scanned) =
                (essence(&result), essence(&scanning.call("tgrep_search", arguments.clone())));
            if result["structuredContent"]["totalIsExact"] == false {
                (ours[1], scanned[1]) = (Value::Null, Value::Null);
            }
            assert!(
                ours == scanned,
                "seed {}, client {number}: {arguments}\n{:.600}\n{:.600}",
                self.seed,
                result.to_string(),
                scanned.to_string()
            );
            self.checked.fetch_add(1, Ordering::Relaxed);
            self.from_index.fetch_add(
                u64::from(result["structuredContent"]["engine"] == "index"),
                Ordering::Relaxed,
            );
        }
    }

    fn churn(&self) {
        let (mut random, _) = self.writer(CLIENTS);
        while !self.is_over.load(Ordering::Relaxed) {
            random.edit();
            self.let_clients_work(1);
        }
    }

    fn let_clients_work(&self, answers: u64) {
        let goal = self.checked.load(Ordering::Relaxed) + answers;
        wait_until("answers", || {
            self.checked.load(Ordering::Relaxed) >= goal || self.is_over.load(Ordering::Relaxed)
        });
    }

    fn strike(&self, random: &mut fastrand::Rng) {
        let status: Value = serde_json::from_str(&self.sandbox.run(&["status", "--json"]).stdout)
            .unwrap_or_default();
        let (daemon, worker) =
            (status["daemon"]["pid"].as_u64(), status["roots"][0]["children"][0]["pid"].as_u64());
        let victim = if random.bool() { daemon } else { worker };
        match random.u8(..6) {
            0..=2 => victim.into_iter().for_each(|pid| signal(pid, Signal::KILL)),
            3 => victim.into_iter().for_each(|pid| {
                signal(pid, Signal::STOP);
                thread::sleep(std::time::Duration::from_millis(random.u64(..100)));
                signal(pid, Signal::CONT);
            }),
            4 => drop(
                File::options()
                    .write(true)
                    .open(self.sandbox.index_file())
                    .map(|file| file.write_at(&[0; 30_000], 0)),
            ),
            _ => drop(self.sandbox.run(&["index", "--rebuild"])),
        }
    }
}

/// Ends the run however the thread that holds it ends.
struct EndOnDrop<'a>(&'a AtomicBool);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn no_answer_is_wrong_whatever_is_killed() {
    let strikes = std::env::var("TGREPD_CHAOS_STRIKES").map_or(25, |count| count.parse().unwrap());
    for seed in seeds(0..1) {
        let (sandbox, oracle) = (Sandbox::new(), Sandbox::new());
        sandbox.configure("max_calls_per_minute = 0");
        oracle.configure("max_calls_per_minute = 0");
        oracle.ok(&["stop", "--hold"]);
        let (is_over, checked, from_index) = Default::default();
        let chaos =
            &Chaos { sandbox: sandbox.indexed(), oracle, seed, is_over, checked, from_index };
        thread::scope(|scope| {
            for number in 0..CLIENTS {
                scope.spawn(move || (EndOnDrop(&chaos.is_over), chaos.client(number)).1);
            }
            scope.spawn(|| chaos.churn());
            let (_end, mut random) = (EndOnDrop(&chaos.is_over), fastrand::Rng::with_seed(seed));
            for _ in 0..strikes {
                chaos.let_clients_work(random.u64(5..80));
                chaos.strike(&mut random);
            }
        });
        assert!(chaos.from_index.load(Ordering::Relaxed) > 50);
    }
}
