//! Samples, and the table that shows each figure beside its floor.

use std::fmt;
use std::time::Instant;

/// Times in milliseconds.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn push(&mut self, milliseconds: f64) {
        self.0.push(milliseconds);
    }

    pub async fn time<T>(&mut self, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let done = work.await;
        self.push(started.elapsed().as_secs_f64() * 1e3);
        done
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent).div_ceil(100) - 1]
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    TimesFloor(f64),
    AddedUnder(f64),
    Under(f64),
    None,
}

#[derive(Clone, Copy)]
pub struct Unit {
    pub name: &'static str,
    pub decimals: usize,
}

/// Prints as Markdown.
#[derive(Default)]
pub struct Table(Vec<[String; 6]>);

impl Table {
    pub fn row(&mut self, label: &str, figure: f64, floor: f64, unit: Unit, target: Target) {
        let Unit { name, decimals } = unit;
        let amount = |value: f64| format!("{value:.decimals$} {name}");
        let verdict = |is_met| if is_met { "met" } else { "MISSED" };
        let (added, ratio) = (figure - floor, figure / floor);
        let target = match target {
            Target::TimesFloor(most) => format!("at most {most}x: {}", verdict(ratio <= most)),
            Target::AddedUnder(limit) => {
                format!("adds under {limit} {name}: {}", verdict(added < limit))
            }
            Target::Under(limit) => format!("under {limit} {name}: {}", verdict(figure < limit)),
            Target::None => String::new(),
        };
        eprintln!("{label}: {}, beside {}", amount(figure), amount(floor));
        self.0.push([
            label.into(),
            amount(figure),
            amount(floor),
            amount(added),
            format!("{ratio:.2}x"),
            target,
        ]);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let head = ["Figure", "Outrider", "Floor", "Added", "Ratio", "Target"].map(String::from);
        let widths: [usize; 6] = std::array::from_fn(|column| {
            let cells = self.0.iter().map(|row| row[column].len());
            cells.fold(head[column].len(), usize::max)
        });
        let rule = widths.map(|width| "-".repeat(width));
        for row in [&head, &rule].into_iter().chain(&self.0) {
            for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
                match column {
                    1..=4 => write!(f, "| {cell:>width$} ")?,
                    _ => write!(f, "| {cell:width$} ")?,
                }
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}
