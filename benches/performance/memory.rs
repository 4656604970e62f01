//! Peak resident memory of the scheduler and the worker, beside what each had at its start.

use std::fs;

use crate::rig::Rig;
use crate::table::{Table, Target, Unit};

const ROLES: [&str; 2] = ["scheduler", "worker"];
const MB: Unit = Unit {
    name: "MB",
    decimals: 1,
};

pub struct Peaks<'a> {
    rig: &'a Rig,
    at_start: [f64; 2],
    later: Vec<(&'static str, [f64; 2])>,
}

impl<'a> Peaks<'a> {
    pub fn at_start(rig: &'a Rig) -> Self {
        Self {
            rig,
            at_start: peaks(rig),
            later: Vec::new(),
        }
    }

    pub fn note(&mut self, after: &'static str) {
        self.later.push((after, peaks(self.rig)));
    }

    pub fn report(self, table: &mut Table, most: f64) {
        for (index, role) in ROLES.iter().enumerate() {
            for (after, peaks) in &self.later {
                let label = format!("Peak memory: {role}, after {after}");
                let target = Target::Under(most);
                table.row(&label, peaks[index], self.at_start[index], MB, target);
            }
        }
    }
}

/// In millions of bytes.
fn peaks(rig: &Rig) -> [f64; 2] {
    ROLES.map(|role| {
        let pid = fs::read_to_string(rig.home().join(format!("run/{role}.pid"))).unwrap();
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let mut words = status.split_whitespace();
        words.find(|word| *word == "VmHWM:").unwrap();
        words.next().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    })
}
