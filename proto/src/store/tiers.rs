use outrider_paper::Tier;

use crate::text::one_line;
use crate::{BadInput, bad_input};

/// The least relevance of `high`, `moderate` and `low`, from `OUTRIDER_TIER_FLOORS`.
pub fn tier_floors() -> Result<[f32; 3], BadInput> {
    read(&std::env::var("OUTRIDER_TIER_FLOORS").unwrap_or_default())
}

fn read(text: &str) -> Result<[f32; 3], BadInput> {
    if text.trim().is_empty() {
        return Ok(Tier::FLOORS);
    }
    let numbers: Result<Vec<f32>, _> = text.split(',').map(|part| part.trim().parse()).collect();
    match numbers.as_deref() {
        Ok(&[high, moderate, low]) if [0.0, low, moderate, high, 1.0].is_sorted() => {
            Ok([high, moderate, low])
        }
        _ => Err(bad_input!(
            "OUTRIDER_TIER_FLOORS is `{}`. Give the floors of high, moderate and low, falling from 1 to 0, such as 0.8,0.6,0.4.",
            one_line(text, 60)
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floors_are_three_falling_numbers() {
        assert_eq!(read(" "), Ok(Tier::FLOORS));
        assert_eq!(read("0.9, 0.5,0"), Ok([0.9, 0.5, 0.0]));
        for text in ["0.4,0.6,0.8", "80,60,40", "0.8,0.6", "NaN,0.6,0.4", "high"] {
            assert!(read(text).unwrap_err().0.contains(text));
        }
    }
}
