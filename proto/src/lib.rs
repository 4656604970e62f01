//! The contract: the gRPC API, run inputs, statuses, and the queue and stores on NATS.
