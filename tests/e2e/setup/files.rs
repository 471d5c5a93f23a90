//! Config files as people save them.

use std::os::unix::fs::symlink;

use fastrand::Rng;

use super::*;
use crate::support::random::seeds;

const JSON: (&str, &str) = ("gemini", ".gemini/settings.json");
const TOML: (&str, &str) = ("codex", ".codex/config.toml");

#[test]
fn layout_link_and_permissions_survive() {
    let sandbox = Sandbox::new();
    let windows = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let (head, tail) = (
        "// top\n{\n\t\"mcpServers\": {\n\t\t\"z\": {\"url\": \"u\"}, // é\n",
        "\t},\n\t\"a\": 1.0,\n}",
    );
    let real = write_at_home(&sandbox, "dotfiles/gemini", windows(&format!("{head}{tail}")));
    set_mode(&real, 0o640);
    let link = at_home(&sandbox, JSON.1);
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink("../dotfiles/gemini", &link).unwrap();

    sandbox.ok(&["setup", "gemini"]);
    let entry = "\t\t\"tgrepd\": {\n\t\t\t\"command\": \"PROGRAM\",\n\t\t\t\"args\": [\"mcp\"],\n\
        \t\t\t\"env\": {\n\t\t\t\t\"TGREP_MAX_OUTPUT_BYTES\": \"32000\",\n\
        \t\t\t\t\"TGREPD_HOME\": \"TOP/state\",\n\t\t\t},\n\t\t},\n";
    assert_eq!(read(&sandbox, &real), windows(&format!("{head}{entry}{tail}")));
    assert!(link.is_symlink() && mode(&real) == 0o640);

    // Once someone else has written to the file, only the entry can be taken out.
    fs::write(&real, fs::read_to_string(&real).unwrap().replace("1.0", "2.0")).unwrap();
    sandbox.ok(&["setup", "gemini", "--remove"]);
    assert_eq!(read(&sandbox, &real), windows(&format!("{head}{tail}")).replace("1.0", "2.0"));
    assert!(link.is_symlink() && mode(&real) == 0o640);
}

#[test]
fn dotted_keys_keep_their_order_and_spelling() {
    let sandbox = Sandbox::new();
    let text = "a.b = 1\nc = 2\na.d = 3\n[\"x\".y]\nk=1\n[x.z]\nk=2\n";
    let config = write_at_home(&sandbox, TOML.1, text);
    sandbox.ok(&["setup", "codex"]);
    let edited = read(&sandbox, &config);
    assert!(edited.starts_with(&format!("{text}\n[mcp_servers.tgrepd]\n")), "{edited}");
}

#[test]
fn comments_above_a_removed_table_stay() {
    let sandbox = Sandbox::new();
    for after in ["", "[z]\r\nb = 2\n"] {
        let text =
            format!("a = 1\r\n# a = 2\r\n[mcp_servers.tgrepd]\r\ncommand = 'tgrepd'\r\n{after}");
        let config = write_at_home(&sandbox, TOML.1, text);
        sandbox.ok(&["setup", "codex", "--remove"]);
        assert_eq!(read(&sandbox, &config), format!("a = 1\r\n# a = 2\r\n{after}"));
    }
}

#[test]
fn nearly_empty_files_come_back_as_they_were() {
    let sandbox = Sandbox::new();
    let json =
        ["", " \n\n", "\u{FEFF}", "{}", "// none", "{\"mcpServers\":null}", "{\"mcpServers\":{}}"];
    let toml = ["", "# none", "[mcp_servers]", "mcp_servers = {}\n", "mcp_servers.a.url = 'u'"];
    for ((client, path), text) in
        json.map(|text| (JSON, text)).into_iter().chain(toml.map(|text| (TOML, text)))
    {
        let config = write_at_home(&sandbox, path, text);
        assert!(sandbox.ok(&["setup", client]).contains("entry works"), "{text:?}");
        sandbox.ok(&["setup", client, "--remove"]);
        assert_eq!(read(&sandbox, &config), text);
    }
}

#[test]
fn a_file_that_cannot_be_edited_is_left_alone_with_the_cause() {
    let sandbox = Sandbox::new();
    let refused = |(client, path): (&str, &str), cause: &str| {
        let before = snapshot(&at_home(&sandbox, ""));
        let ran = sandbox.run(&["setup", client]);
        let start = format!("tgrepd: TOP/home/{path} is left as it is: {cause}");
        assert!(ran.code == 2 && general(&sandbox, &ran.stderr).starts_with(&start), "{ran:?}");
        assert!(!ran.stderr.contains("secret"), "{ran:?}");
        assert_eq!(snapshot(&at_home(&sandbox, "")), before);
    };
    let cases: [(_, &[u8], _); 10] = [
        (JSON, b"{\n\"a\": \"secret\"\n\"b\": 2}", "line 2: Expected comma"),
        (JSON, b"{\"mcpServers\": []}", "`mcpServers` must be an object, but is a list"),
        (JSON, b"{\"mcpServers\": {},\n\"mcpServers\": {}}", "line 2: `mcpServers` is given twice"),
        (JSON, b"{\"mcpServers\": {\"tgrepd\": {\"url\": \"u\"}}}", "`mcpServers.tgrepd` is there"),
        (JSON, b"\xff\xfe{\0}\0", "line 1 is not UTF-8"),
        (JSON, b"{\n\"caf\xe9\": 1}", "line 2 is not UTF-8"),
        (TOML, b"a = 1\nkey = \"secret\n", "line 2: "),
        (TOML, b"a = 1\n\na = 2\n", "line 3: duplicate key"),
        (
            TOML,
            b"a =\xc2\xa0\"b\"",
            "line 1: missing opening quote, expected `\"`; the line has a no-break space",
        ),
        (TOML, b"mcp_servers = 3", "`mcp_servers` must be a table, but is a number"),
    ];
    for (file, content, cause) in cases {
        write_at_home(&sandbox, file.1, content);
        refused(file, cause);
    }
    let config = write_at_home(&sandbox, JSON.1, "{}");
    set_mode(&config, 0o444);
    refused(JSON, "it is read-only");
    fs::remove_file(&config).unwrap();
    symlink("gone", &config).unwrap();
    refused(JSON, "it is a link to gone, which does not exist");
}

fn random_json(rng: &mut Rng, depth: usize) -> String {
    let gap = |rng: &mut Rng| {
        rng.choice(["", " ", "\n", "\n\t", " /* é */ ", " // }\n", "\n\n  "]).unwrap()
    };
    let mut keys = vec!["mcpServers", "a", "ü", "env", "x y"];
    rng.shuffle(&mut keys);
    let member = |key| {
        let value = match depth < 2 && (key == "mcpServers" || rng.bool()) {
            true => random_json(rng, depth + 1),
            false => rng.choice(["1.50", "null", "[1 ,2]", r#""\u00e9\"""#]).unwrap().into(),
        };
        format!("{}\"{key}\":{}{value}{}", gap(rng), gap(rng), gap(rng))
    };
    let members: Vec<String> = keys.into_iter().take(3 - depth).map(member).collect();
    format!("{{{}{}{}}}", members.join(","), if rng.bool() { "," } else { "" }, gap(rng))
}

fn random_toml(rng: &mut Rng) -> String {
    let mut tables =
        ["[mcp_servers.a]", "[ mcp_servers . 'b c' ]", "[mcp_servers]", "[[z]]", "[y]"];
    rng.shuffle(&mut tables);
    let bodies = ["", "k=1_000 # é\n", "\n# k = 2\n", "k = '''\nx\n'''\n", "\tk = [\n 1,\n]\n\n"];
    let tables = &tables[..rng.usize(..5)];
    let mut body = || rng.choice(bodies).unwrap();
    tables.iter().fold(body().to_owned(), |text, table| format!("{text}{table}\n{}", body()))
}

#[test]
fn random_surroundings_are_untouched_and_restored() {
    let sandbox = Sandbox::new();
    for seed in seeds(0..24) {
        let mut rng = Rng::with_seed(seed);
        let ((client, path), mut text) = match seed % 2 {
            0 => (JSON, random_json(&mut rng, 0)),
            _ => (TOML, random_toml(&mut rng)),
        };
        text = text.replace('\n', rng.choice(["\n", "\r\n"]).unwrap());
        text.insert_str(0, rng.choice(["", "\u{FEFF}"]).unwrap());
        let config = write_at_home(&sandbox, path, &text);
        sandbox.ok(&["setup", client]);
        // A one-line object is opened up to take the entry, so blanks may move.
        let edited = read(&sandbox, &config);
        let mut rest = edited.chars();
        let is_kept = text.chars().filter(|c| !c.is_whitespace()).all(|c| rest.any(|d| c == d));
        assert!(is_kept, "seed {seed}:\n{text}\n{edited}");
        sandbox.ok(&["setup", client, "--remove"]);
        assert_eq!(read(&sandbox, &config), text, "seed {seed}");
    }
}
