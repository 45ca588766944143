BIN := .venv/bin

.PHONY: stubs
stubs:
	$(BIN)/python -m grpc_tools.protoc -I protos --python_out=client --grpc_python_out=client \
		--plugin=protoc-gen-mypy=$(BIN)/protoc-gen-mypy --mypy_out=quiet:client \
		--plugin=protoc-gen-mypy_grpc=$(BIN)/protoc-gen-mypy_grpc --mypy_grpc_out=quiet:client \
		protos/yesbox/v1/*.proto
