//! `ask`, against a real llama.cpp server. `.ci/models` installs it and makes its model, which is
//! too small to be right, so these check the conversation and not the answer.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Child;

use serde_json::Value;

use crate::support::{Sandbox, ci_tools, wait_for};

const QUESTION: &str = "Which function registers a route?";

struct Llama {
    server: Child,
    sandbox: Sandbox,
}

impl Llama {
    fn start(flags: &[&str]) -> Llama {
        let tools = ci_tools();
        let sandbox = Sandbox::with(&[("router.py", "def register_route(path):\n    pass\n")]);
        let (log, key) = (sandbox.top.join("llama.log"), sandbox.top.join("key"));
        fs::write(&key, "right\n").unwrap();
        fs::set_permissions(&key, Permissions::from_mode(0o600)).unwrap();
        let server = sandbox
            .program(tools.join("llama/bin/llama-server"))
            .args(["--host", "127.0.0.1", "--port", "0", "--api-key", "right"])
            .args(["--temp", "0", "--n-predict", "48", "--parallel", "1", "--threads", "1"])
            .args(flags)
            .arg("--model")
            .arg(tools.join("models/chat.gguf"))
            .stderr(File::create(&log).unwrap())
            .spawn()
            .expect("llama-server, from .ci/models");
        let mut llama = Llama { server, sandbox };
        let url = wait_for("llama-server to load its model", || {
            let said = fs::read_to_string(&log).unwrap_or_default();
            assert!(llama.server.try_wait().unwrap().is_none(), "{said}");
            let (url, _) = said.split_once("listening on ")?.1.split_once('\n')?;
            Some(url.split(' ').next()?.to_owned())
        });
        llama.sandbox.configure(format!(
            "chat_url = '{url}'\nchat_key_file = '{}'\ntimeout_ms = 300000\n",
            key.display()
        ));
        llama
    }

    #[track_caller]
    fn ask(&self, arguments: &[&str]) -> Value {
        let answer: Value =
            self.sandbox.ok(&[&["ask", "--json"], arguments].concat()).parse().unwrap();
        println!("{answer}");
        assert_ne!(answer["answer"].as_str().unwrap(), "");
        answer
    }
}

impl Drop for Llama {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn it_takes_our_tools_and_holds_a_conversation() {
    let llama = Llama::start(&["--jinja", "--ctx-size", "8192"]);
    let first = llama.ask(&[QUESTION]);
    assert!(!first["warnings"].to_string().contains("the provider says"));
    let id = first["sessionId"].as_str().unwrap();
    assert_eq!(llama.ask(&["In which file?", "--session", id])["turnCount"], 2);

    fs::write(llama.sandbox.top.join("key"), "wrong").unwrap();
    let ran = llama.sandbox.run(&["ask", QUESTION]);
    assert!(ran.code == 1 && ran.stderr.contains("refused the key"), "{ran:?}");
}

#[test]
fn with_its_tools_off_it_is_asked_without_them() {
    let llama = Llama::start(&["--no-jinja", "--ctx-size", "2048"]);
    assert!(llama.ask(&[QUESTION])["warnings"].to_string().contains("cannot call tools"));
}

#[test]
fn a_question_beyond_its_context_is_named_as_that() {
    let llama = Llama::start(&["--jinja", "--ctx-size", "512"]);
    let ran = llama.sandbox.run(&["ask", &"1 ".repeat(1500)]);
    assert!(ran.code == 1 && ran.stderr.contains("too long"), "{ran:?}");
}
