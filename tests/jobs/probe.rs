//! A user's own program. Its first argument picks a job, and `-D probe.…` properties make its tasks misbehave.

use std::cmp::Reverse;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use mr_api::{Context, Emitter, Output, Program, Result, Stage, Utf8Lines};
use serde::{Deserialize, Serialize};

fn main() -> ExitCode {
    let mut program = Program::new();
    let (count, sales, whoami) =
        (program.stage("count", count()), program.stage("sales", sales()), program.stage("whoami", whoami()));
    program.driver(move |driver| match driver.args().first().and_then(|name| name.to_str()) {
        None => count.job(&()),
        Some("sales") => sales.job(&()),
        Some("whoami") => whoami.job(&()),
        Some("chain") => {
            let between = driver.output().ok_or("no output")?.with_extension("first");
            let first = driver.run(count.job(&())?.output(&between))?;
            println!("the first job saw {} words", first.counter("probe", "words"));
            Ok(count.job(&())?.input(between))
        }
        Some(other) => Err(format!("no job is called {other}").into()),
    });
    program.run()
}

/// Word count.
fn count() -> Stage {
    Stage::read::<Utf8Lines>()
        .map_with(
            |(), task| misbehave("map", task),
            |(), line, out: &mut Emitter<str, u64>| {
                for word in line.split_whitespace() {
                    match word {
                        "!panic" => panic!("met the word \x1b[31m!panic"),
                        "!error" => return Err("met the word !error".into()),
                        "!abort" => {
                            eprintln!("about to abort");
                            std::process::abort();
                        }
                        "!print" => println!("printed by a map"),
                        // Different at every attempt, and sent to every reduce.
                        "!stamp" => {
                            let number = attempt_number(out)?;
                            (0..64).for_each(|key| out.emit(&format!("stamp{key}"), number));
                            continue;
                        }
                        _ => {}
                    }
                    out.count("probe", "words", 1);
                    out.emit(word, 1);
                }
                Ok(())
            },
        )
        .reduce_with(
            |(), task| misbehave("reduce", task),
            |(), word, counts, out| {
                if word == "!reduce-error" {
                    return Err("cannot reduce this".into());
                }
                out.write((word, counts.sum::<u64>()));
                let go = out.property("probe.go").filter(|_| word == "!slow").map(Path::new);
                while go.is_some_and(|go| !go.exists()) {
                    std::thread::sleep(Duration::from_millis(10));
                }
                Ok(())
            },
        )
}

fn attempt_number(task: &Context) -> Result<u64> {
    Ok(task.attempt().rsplit('_').next().unwrap_or_default().parse()?)
}

fn misbehave(kind: &str, task: &mut Context) -> Result {
    let setting = |name: &str| task.property(&format!("probe.{kind}.{name}")).map(str::to_owned);
    let attempt = task.attempt();
    if let Some(folder) = setting("roll") {
        std::fs::write(Path::new(&folder).join(&attempt), "")?;
    }
    if setting("broken").is_some_and(|host| host == task.host()) {
        return Err("this host is broken".into());
    }
    // Spares the attempts whose `ATTEMPT@HOST` does not hold this text.
    if setting("only").is_some_and(|text| !format!("{attempt}@{}", task.host()).contains(&text)) {
        return Ok(());
    }
    if let Some(script) = setting("child") {
        std::process::Command::new("sh").args(["-c", &script]).spawn()?;
    }
    if let Some(bytes) = setting("print") {
        println!("{}", "x".repeat(bytes.parse()?));
    }
    if setting("hang").is_some() {
        std::thread::sleep(Duration::MAX);
    }
    let (counters, failures) = (setting("counters"), setting("failures"));
    if let Some(text) = setting("say") {
        println!("{text}");
        task.count(&text, &text, 1);
        if attempt_number(task)? == 0 {
            return Err(text.into());
        }
    }
    for number in 0..counters.map_or(Ok(0), |count| count.parse())? {
        task.count(&attempt, &number.to_string(), 1);
    }
    if let Some(failures) = failures {
        task.count("probe", "starts", 1);
        if attempt_number(task)? < failures.parse()? {
            return Err("failing on purpose".into());
        }
    }
    // Leaves its process id in the folder, then waits for a file named `go` there.
    if let Some(folder) = task.property(&format!("probe.{kind}.hold")).map(Path::new) {
        std::fs::write(folder.join(".incoming").with_extension(&attempt), std::process::id().to_string())?;
        std::fs::rename(folder.join(".incoming").with_extension(&attempt), folder.join(&attempt))?;
        while !folder.join("go").exists() {
            std::thread::sleep(Duration::from_millis(10));
            task.progress();
        }
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct Sale {
    items: Vec<String>,
    cents: i64,
}

/// From lines of `shop year item cents`, each shop's years, the latest first.
fn sales() -> Stage {
    Stage::read::<Utf8Lines>()
        .map(|line, out: &mut Emitter<(String, Reverse<i32>), Sale>| {
            let [shop, year, item, cents] = line.split(' ').collect::<Vec<_>>()[..] else {
                return Err("not a sale".into());
            };
            out.emit(
                (shop.into(), Reverse(year.parse()?)),
                Sale { items: vec![item.into()], cents: cents.parse()? },
            );
            Ok(())
        })
        .combine(|total, sale| {
            total.items.extend(sale.items);
            total.cents += sale.cents;
            Ok(())
        })
        .total_order()
        .reduce(|(shop, Reverse(year)), sales, out| {
            let (items, cents) = sales.fold((String::new(), 0), |(items, cents), sale| {
                (items + &sale.items.concat(), cents + sale.cents)
            });
            out.write((shop, year, items, cents));
            Ok(())
        })
}

/// Map-only: for each line, the host, the process id, the executable and the variable that the line names.
fn whoami() -> Stage {
    Stage::read::<Utf8Lines>()
        .map(|line, out: &mut Output| {
            let (host, executable) = (out.host().to_owned(), std::env::current_exe()?.display().to_string());
            out.write((
                line,
                host,
                std::process::id(),
                executable,
                std::env::var(line).unwrap_or("unset".into()),
            ));
            Ok(())
        })
        .into()
}
