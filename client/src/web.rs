//! `tgrepd web`: turns HTTP on, and signs a browser in.

use std::fs;
use std::io::{self, Write};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::connect::Client;
use crate::{http, navigate};

#[derive(clap::Args)]
pub struct Options {
    /// Only print the sign-in link
    #[arg(long)]
    no_open: bool,
}

pub fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let endpoint = http::turn_on(client, &http::Options::default())?;
    let (ticket, file) = client.install.home.issue_ticket(&endpoint)?;
    // A fragment is sent to no server, and so is in no log.
    let mut link = format!("{}/#ticket={ticket}", endpoint.url());
    if let Some(repository) = navigate::current_repository()? {
        link += &format!("&repo={}", utf8_percent_encode(&repository, NON_ALPHANUMERIC));
    }
    writeln!(io::stdout(), "{link}")?;
    if !options.no_open {
        // Other users can read a program's arguments, so the browser is given a private file.
        let page = file.with_extension("html");
        let redirect = link.replace('&', "&amp;");
        fs::write(
            &page,
            format!(r#"<!doctype html><meta http-equiv="refresh" content="0;url={redirect}">"#),
        )?;
        if open::that_detached(&page).is_err() {
            eprintln!("tgrepd: no browser could be opened. Open the link, which works once.");
        }
    }
    Ok(())
}
