//! Turns a submission into a run record, ending at once those that need no worker.

use jiff::Timestamp;
use outrider_gates::SecretScanner;
use outrider_proto::inputs::Inputs;
use outrider_proto::record::{Outcome, RunRecord};
use outrider_proto::v1::SubmitRequest;
use outrider_proto::{BadInput, RunId, Status, bad_input};

/// Half of a NATS message. The rest is room for the stages' results.
const MAX_STORED_BYTES: usize = 500_000;

pub fn admit(request: SubmitRequest, now: Timestamp) -> Result<RunRecord, BadInput> {
    let id = match request.run_id.as_str() {
        "" => RunId::random(),
        chosen => chosen.parse()?,
    };
    let given = request.inputs.into_iter().collect();
    let inputs = Inputs::parse(&given)?;
    let mut record = RunRecord::new(id, request.repo.parse()?, given, now);
    record.sealed_credentials =
        Some(request.sealed_credentials).filter(|sealed| !sealed.is_empty());
    if record.stored_bytes() > MAX_STORED_BYTES {
        return Err(bad_input!(
            "The run's inputs take over {MAX_STORED_BYTES} bytes to store. Shorten the brief."
        ));
    }
    if let Some(outcome) = record.drop_input_with_secret(&SecretScanner::new([])) {
        record.finish(outcome, now);
    } else if inputs.lacks_brief() {
        let next_step = "Describe the change with --brief TEXT or --brief @FILE.";
        record.finish(
            Outcome::new(
                Status::SkippedBriefMissingLeadContent,
                "The brief is empty.",
                next_step,
            ),
            now,
        );
    }
    Ok(record)
}
