//! Seeded mutation of valid messages. A decoder may refuse one, but must not panic or hang.

use std::io::Cursor;

use crate::{Build, ClientHello, Dialect, Reply, Request, ToolReply, codec};

fn mutants(valid: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(valid.len() as u64);
    std::iter::repeat_with(move || {
        let mut bytes = valid.clone();
        for _ in 0..random.u8(1..4) {
            let at = random.usize(..bytes.len());
            match random.u8(..5) {
                0 => bytes[at] ^= 1 << random.u8(..8),
                1 => bytes[at] = random.u8(250..),
                2 => bytes.truncate(at + 1),
                3 => bytes.insert(at, b"{[\"\\\n0"[random.usize(..6)]),
                _ => bytes[at] = random.u8(..),
            }
        }
        bytes
    })
    .take(20_000)
}

#[test]
fn a_damaged_hello_is_refused_or_understood() {
    let build = Build { version: "1.2.3".into(), built_at: 4 };
    let settings = [("TGREP_DIRECT".into(), "off".into())].into();
    let hello = ClientHello {
        protocol: 1,
        build: build.clone(),
        dialect: Dialect::Mcp,
        may_replace: true,
        program: "/bin/tgrepd".into(),
        pid: 1,
        cwd: "/a".into(),
        settings,
        mcp: <_>::default(),
    };
    let read = |bytes| codec::read_json_line::<ClientHello>(&mut Cursor::new(bytes)).ok();
    let understood: Vec<bool> = mutants(codec::json_line(&hello).unwrap())
        .filter_map(read)
        .map(|hello| hello.build.is_newer_than(&build))
        .collect();
    assert!((1..10_000).contains(&understood.len()));
}

#[test]
fn a_damaged_frame_is_refused_or_understood() {
    let request =
        codec::frame(&Request::Nominate { folder: "/some/folder".into(), query: vec![7; 40] })
            .unwrap();
    let reply = codec::frame(&Reply::Tool(ToolReply {
        text: "some text".into(),
        structured_json: "{}".into(),
    }))
    .unwrap();
    let requests =
        mutants(request).filter(|bytes| codec::read_frame::<Request>(&mut &bytes[..]).is_err());
    let replies =
        mutants(reply).filter(|bytes| codec::read_frame::<Reply>(&mut &bytes[..]).is_err());
    assert!(requests.count() > 1000 && replies.count() > 1000);
}
