//! Finding and starting a command's program, and saying what is wrong with it.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use rustix::io::Errno;

use super::{Command, Environment};

const MAX_COPIED_BYTES: u64 = 1 << 20;
const SCRIPT_SUFFIXES: [&str; 8] = ["js", "lua", "php", "pl", "py", "r", "rb", "sh"];
const RUN_BIT: u32 = 0o100;

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error(
        "{0} is neither in the task's folder nor on its PATH; ship it with -files, or install it on every tracker"
    )]
    NotFound(String),
    #[error("{0}")]
    BadScript(String),
    #[error(transparent)]
    Other(#[from] io::Error),
}

/// A relative program is looked for in the working folder first, and then on the `PATH`.
pub fn spawn(command: &Command, environment: &Environment, folder: &Path) -> Result<Child, LaunchError> {
    copy_scripts_in(folder)?;
    let (name, arguments) = (&command.words[0], &command.words[1..]);
    let program = own_program(command, folder);
    if let Some(shipped) = program.as_ref().filter(|_| Path::new(name).is_relative()) {
        let mode = shipped.metadata()?.permissions().mode();
        // Archives often lose it.
        if mode & RUN_BIT == 0 {
            fs::set_permissions(shipped, Permissions::from_mode(mode | RUN_BIT))?;
        }
    }
    let start = |program: &Path, script: Option<&Path>| {
        let mut process = std::process::Command::new(program);
        process.args(script).args(arguments).envs(environment.variables()).current_dir(folder);
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    };
    let cause = match start(program.as_deref().unwrap_or(name.as_ref()), None) {
        Ok(child) => return Ok(child),
        Err(cause) => cause,
    };
    match (program.as_deref().and_then(first_line_fault), &program) {
        (Some(Fault::NoInterpreterLine), Some(script))
            if Errno::from_io_error(&cause) == Some(Errno::NOEXEC) =>
        {
            // As Java does.
            Ok(start("/bin/sh".as_ref(), Some(script))?)
        }
        (Some(fault), _) if fault != Fault::NoInterpreterLine => {
            Err(LaunchError::BadScript(fault.explain(name)))
        }
        (_, None) if cause.kind() == ErrorKind::NotFound => Err(LaunchError::NotFound(name.clone())),
        _ => Err(cause.into()),
    }
}

/// What may be behind the failure of a command that did start.
pub fn explain_failure(command: &Command, folder: &Path) -> Option<String> {
    let fault = own_program(command, folder).and_then(|program| first_line_fault(&program));
    let unshipped =
        command.script_index().map(|at| &command.words[at]).filter(|it| !folder.join(it).exists());
    (fault.map(|fault| fault.explain(&command.words[0])))
        .or_else(|| command.shell_advice())
        .or_else(|| unshipped.map(|script| format!("the task has no file {script}; ship it with -files")))
}

fn own_program(command: &Command, folder: &Path) -> Option<PathBuf> {
    Some(folder.join(&command.words[0])).filter(|path| path.is_file())
}

/// Python, Ruby and Node look for modules beside the file that a link leads to, where the job's other
/// files are not.
fn copy_scripts_in(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let link = entry?.path();
        let is_small = link.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_COPIED_BYTES);
        if is_small
            && link
                .extension()
                .is_none_or(|it| SCRIPT_SUFFIXES.iter().any(|known| it.eq_ignore_ascii_case(known)))
            && let Ok(cached) = link.read_link()
        {
            fs::remove_file(&link)?;
            fs::copy(folder.join(cached), &link)?;
        }
    }
    Ok(())
}

#[derive(PartialEq)]
enum Fault {
    ByteOrderMark,
    WindowsLineEnd,
    NoInterpreterLine,
    MissingInterpreter(String),
}

fn first_line_fault(program: &Path) -> Option<Fault> {
    let mut head = Vec::new();
    File::open(program).ok()?.take(256).read_to_end(&mut head).ok()?;
    if [&b"\xef\xbb\xbf#!"[..], b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| head.starts_with(mark)) {
        return Some(Fault::ByteOrderMark);
    }
    let Some(line) = head.split(|&byte| byte == b'\n').next()?.strip_prefix(b"#!") else {
        return (!head.contains(&0)).then_some(Fault::NoInterpreterLine);
    };
    if line.contains(&b'\r') {
        return Some(Fault::WindowsLineEnd);
    }
    let line = String::from_utf8_lossy(line);
    let mut words = line.split_ascii_whitespace();
    let is_on_path = |name: &str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|it| it.join(name).is_file())
    };
    let missing = match (words.next()?, words.next()) {
        (interpreter, _) if !Path::new(interpreter).exists() => interpreter,
        (env, Some(name)) if env.ends_with("/env") && !name.starts_with('-') && !is_on_path(name) => name,
        _ => return None,
    };
    Some(Fault::MissingInterpreter(missing.into()))
}

impl Fault {
    fn explain(&self, script: &str) -> String {
        match self {
            Self::ByteOrderMark => {
                format!("{script} has a byte order mark before its #! line; save it as UTF-8 without one")
            }
            Self::WindowsLineEnd => format!(
                "the #! line of {script} has a Windows line end, so its interpreter's name ends in a carriage return; convert it, as with `dos2unix {script}`"
            ),
            Self::NoInterpreterLine => {
                format!(
                    "{script} has no #! line, so /bin/sh ran it; add one, or put its interpreter before it"
                )
            }
            Self::MissingInterpreter(interpreter) => format!(
                "the #! line of {script} names the interpreter {interpreter}, which this host does not have; install it, or change that line"
            ),
        }
    }
}
