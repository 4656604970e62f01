//! Accepts runs over gRPC, stores and queues them.
