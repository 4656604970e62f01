fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=outrider");
    let files = protox::compile(["outrider/v1/runs.proto"], ["."])?;
    tonic_prost_build::configure()
        .type_attribute(".", "#[derive(serde::Serialize)]")
        .boxed(".outrider.v1.WatchResponse.update.run")
        .compile_fds(files)?;
    Ok(())
}
