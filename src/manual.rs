//! Shell completions and the man page, made from the command line's own definitions.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

pub fn completions(mut command: Command, shell: Shell) -> io::Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "tgrepd", &mut script);
    io::stdout().write_all(&script)
}

/// One page, with a section for each command.
pub fn man_page(command: Command) -> io::Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let (page, output) = (Man::new(command.clone()), &mut io::stdout().lock());
    page.render_title(output)?;
    page.render_name_section(output)?;
    page.render_synopsis_section(output)?;
    describe_commands(&command, output)?;
    page.render_version_section(output)
}

fn describe_commands(parent: &Command, output: &mut dyn Write) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (page, mut text) = (Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut text)?;
        text.extend(b".PP\n");
        page.render_description_section(&mut text)?;
        page.render_options_section(&mut text)?;
        writeln!(output, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
        for line in String::from_utf8_lossy(&text).lines().filter(|line| !line.starts_with(".SH")) {
            writeln!(output, "{line}")?;
        }
        describe_commands(command, output)?;
    }
    Ok(())
}
