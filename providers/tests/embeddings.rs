//! The embedder, against a scripted endpoint and a scripted hub.

#[allow(dead_code)]
#[path = "../../tests/support/provider.rs"]
mod provider;

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tgrepd_providers::{Api, Embedder, EmbeddingSource, Endpoint, ProviderError};

use crate::provider::{Provider, Request, Response};

const PATIENCE: Duration = Duration::from_secs(60);

fn by_length(request: &Request) -> Response {
    Response::embeddings(request, |text| vec![text.len() as f32, 4.0])
}

fn open(provider: &Provider, api: Option<Api>) -> Embedder {
    let endpoint = Endpoint { url: provider.origin.clone(), model: None, key_file: None, api };
    Embedder::open(&EmbeddingSource::Endpoint(endpoint), Path::new("")).unwrap()
}

/// A model that knows the words `a` and `b`.
fn model_file(name: &str, table: [f32; 6]) -> Vec<u8> {
    let vocabulary = json!({"?": 0, "a": 1, "b": 2});
    let model = json!({"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"});
    let tensor = json!({"dtype": "F32", "shape": [3, 2], "data_offsets": [0, 24]});
    let header = json!({"embeddings": tensor}).to_string();
    match name {
        "config.json" => b"{}".into(),
        "tokenizer.json" => json!({"model": model}).to_string().into(),
        _ => [
            &(header.len() as u64).to_le_bytes()[..],
            header.as_bytes(),
            table.map(f32::to_le_bytes).as_flattened(),
        ]
        .concat(),
    }
}

#[test]
fn vectors_come_in_order_with_unit_length() {
    let provider = Provider::start(by_length);
    let vectors = open(&provider, None).embed_documents(&["abc", "abcd"]).unwrap();
    assert_eq!(vectors, [[0.6, 0.8], [0.5f32.sqrt(); 2]]);
    assert_eq!(provider.requests()[0].body, json!({"input": ["abc", "abcd"]}));
}

#[test]
fn requests_keep_to_the_documented_limits() {
    let (provider, long) = (Provider::start(by_length), "日".repeat(9000));
    let (embedder, texts) =
        (open(&provider, Some(Api::Voyage)), [[""; 200], [&*long; 200]].concat());
    assert_eq!(embedder.embed_documents(&[]).unwrap().len(), 0);
    assert_eq!(embedder.embed_documents(&texts).unwrap().len(), 400);
    for request in provider.requests() {
        let inputs = request.inputs();
        assert!(inputs.len() <= 128 && inputs.concat().len() <= 120_000);
        assert!(inputs.iter().all(|text| (1..=8192).contains(&text.len())));
        assert_eq!(request.body["input_type"], "document");
    }
    embedder.embed_query("a", PATIENCE).unwrap();
    assert_eq!(provider.requests().last().unwrap().body["input_type"], "query");
}

#[test]
fn inputs_are_cut_for_a_model_with_a_small_context() {
    let provider = Provider::start(|request| match request.inputs()[0].len() {
        ..1000 => by_length(request),
        _ => Response::error(500, "", "input is too large to process"),
    });
    open(&provider, None).embed_documents(&[&"a".repeat(3000)]).unwrap();
    assert_eq!(provider.requests().len(), 3);
}

#[test]
fn answers_of_the_wrong_shape_are_refused() {
    let provider = Provider::start(by_length);
    let embedder = open(&provider, None);
    embedder.embed_documents(&["a"]).unwrap();
    let row = |index: u32, vector: &[f64]| json!({"index": index, "embedding": vector});
    let good = row(0, &[1.0, 2.0]);
    for rows in [
        json!([good]),
        json!([good, good]),
        json!([good, row(2, &[1.0, 2.0])]),
        json!([good, row(1, &[1.0])]),
        json!([good, row(1, &[0.0, 0.0])]),
        json!([good, row(1, &[1.0, 1e300])]),
        json!([row(0, &[1.0]), row(1, &[1.0])]),
        json!("secret code"),
        json!("x".repeat(2 << 20)),
    ] {
        provider.queue([Response::json(200, json!({"data": rows}))]);
        let error = embedder.embed_documents(&["a", "b"]).unwrap_err().to_string();
        assert!(error.contains("wrong shape") && !error.contains("secret"), "{error}");
    }
}

#[test]
fn a_query_keeps_to_its_deadline() {
    let provider = Provider::scripted([
        Response::error(429, "", "").header("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"),
        Response::raw(200, "application/json", "{").stalling(),
    ]);
    let (embedder, deadline) = (open(&provider, None), Duration::from_millis(200));
    assert!(embedder.embed_query("a", PATIENCE).unwrap_err().retry_after() > Some(PATIENCE));
    assert_eq!(embedder.embed_query("a", deadline), Err(ProviderError::Slow(deadline)));
}

#[test]
fn a_folders_identity_follows_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let open = |table| {
        for name in ["config.json", "tokenizer.json", "model.safetensors"] {
            fs::write(folder.path().join(name), model_file(name, table)).unwrap();
        }
        Embedder::open(&EmbeddingSource::Folder(folder.path().into()), Path::new("")).unwrap()
    };
    let table = [0.0, 0.0, 2.0, 0.0, 0.0, 4.0];
    let vectors = open(table).embed_documents(&["a", "b", ""]).unwrap();
    assert_eq!(vectors, [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]);
    assert_eq!(open(table).identity(), open(table).identity());
    assert_ne!(open(table).identity(), open([1.0; 6]).identity());
}

/// `HF_ENDPOINT` is the process's, so this runs itself again with it set.
#[test]
fn a_named_model_is_downloaded_whole_and_once() {
    const MODELS: &str = "TGREPD_TEST_MODELS";
    if let Some(models) = std::env::var_os(MODELS) {
        let open = |name: &str| Embedder::open(&EmbeddingSource::Hub(name.into()), models.as_ref());
        for name in ["../name", "name", "owner/name"] {
            assert!(open(name).is_err(), "{name}");
        }
        return std::thread::scope(|scope| {
            let _ = [(); 3].map(|()| scope.spawn(|| open("owner/name").unwrap().identity()));
        });
    }
    let hub = Provider::start(|request| match request.path.strip_prefix("/blob/") {
        Some(name) => Response::raw(200, "application/octet-stream", model_file(name, [1.0; 6])),
        None => Response::error(302, "", "")
            .header("Location", &request.path.replace("/owner/name/resolve/main/", "/blob/")),
    });
    hub.queue([Response::raw(200, "text/plain", "{").header("Content-Length", "2")]);
    let models = tempfile::tempdir().unwrap();
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("a_named_model_is_downloaded")
        .env("HF_ENDPOINT", &hub.origin)
        .env(MODELS, models.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(hub.requests().len(), 1 + 2 * 3);
}
