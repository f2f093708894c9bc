# An image of the static binary and two OCR models, and nothing else. From the top of the clone:
#
#   docker build -f examples/kubernetes/Dockerfile -t thole-ocr:1 .

FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN scripts/cross.sh /build "linux/$(go env GOARCH)" && mkdir /image && cp /build/*/thole /image/

# Add @COMMIT to a name to pin it: --resume refuses to go on with other weights.
ARG DET=hf:PaddlePaddle/PP-OCRv6_small_det_onnx
ARG REC=hf:PaddlePaddle/PP-OCRv6_small_rec_onnx
ARG HF_ENDPOINT
RUN /image/thole pull "$DET" -o /image/models/det && /image/thole pull "$REC" -o /image/models/rec

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/thole"]
