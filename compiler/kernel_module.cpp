#include "compiler/kernel_module.hpp"

#include "compiler/passes/cpu/dialect.hpp"
#include "compiler/passes/simt/dialect.hpp"
#include "templates/templates.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/Parser/Parser.h>

namespace nkjit {

KernelModule::KernelModule(spec::CompilerRequest const &request, Backend const &backend) {
    context_.printOpOnDiagnostic(false);
    context_.loadDialect<tile::TileDialect, mlir::arith::ArithDialect, mlir::math::MathDialect, mlir::func::FuncDialect,
                         mlir::scf::SCFDialect, mlir::vector::VectorDialect>();
    backend.prepare(context_);

    if (request.source) {
        context_
            .loadDialect<cpu::CpuDialect, simt::SimtDialect>(); // A schedule for the other kind gets a plain answer.
        llvm::StringRef const name = request.source_name ? request.source_name : "kernel";
        sources_.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy({request.source, request.source_bytes}, name),
                                    {});
        module_ = mlir::parseSourceFile<mlir::ModuleOp>(sources_, &context_);
        if (module_ && failed(check_kernels(*module_))) module_ = nullptr;
        return;
    }
    module_ = mlir::ModuleOp::create(mlir::UnknownLoc::get(&context_));
    switch (request.key.verb) {
    case spec::Verb::dots_pack: templates::build_pack(*module_, request.key); break;
    case spec::Verb::dots_packed:
    case spec::Verb::dots_symmetric: templates::build_product(*module_, request.key); break;
    case spec::Verb::peak:
        if (failed(backend.build_peak(*module_, request.key))) module_ = nullptr;
        break;
    }
}

std::string KernelModule::text() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module().print(stream, mlir::OpPrintingFlags().printNameLocAsPrefix());
    return llvm::StringRef(text).rtrim().str() + "\n";
}

llvm::Error KernelModule::error() const {
    llvm::StringRef text = llvm::StringRef(messages_).rtrim();
    text.consume_front("<unknown>:0: error: "); // A template has no lines.
    return llvm::createStringError(text);
}

} // namespace nkjit
