func.func @distance(%a: !tile.matrix<nvfp4>, %b: !tile.matrix<nvfp4>, %c: !tile.matrix<f32>, %n: i64, %k: i64) {
  %zero = arith.constant 0 : i64
  %rows = tile.range %zero to %n
  %depth = tile.range %zero to %k
  tile.grid %i in %rows, %j in %rows {
    %a_codes = tile.load %a[%i, %depth] : !tile.matrix<nvfp4> -> tensor<?x?x!tile.code<nvfp4>>
    %a_values = tile.decode %a_codes : tensor<?x?x!tile.code<nvfp4>> -> tensor<?x?xf32>
    %b_codes = tile.load %b[%j, %depth] : !tile.matrix<nvfp4> -> tensor<?x?x!tile.code<nvfp4>>
    %b_values = tile.decode %b_codes : tensor<?x?x!tile.code<nvfp4>> -> tensor<?x?xf32>
    %dots = tile.dot %a_values, %b_values : tensor<?x?xf32>
    %squares = tile.reduce squares %a_values : tensor<?x?xf32> -> tensor<?xf32>
    %scale = tile.tensor_scale %a[%i] : !tile.matrix<nvfp4> -> tensor<?xf32>
    %scaled = arith.mulf %squares, %scale : tensor<?xf32>
    %by_row = tile.broadcast rows %scaled : tensor<?xf32> -> tensor<?x?xf32>
    %indices = tile.indices %j : tensor<?xi32>
    %places = arith.sitofp %indices : tensor<?xi32> to tensor<?xf32>
    %by_column = tile.broadcast columns %places : tensor<?xf32> -> tensor<?x?xf32>
    %sum = arith.addf %by_row, %by_column : tensor<?x?xf32>
    %cells = arith.subf %sum, %dots : tensor<?x?xf32>
    tile.store %cells, %c[%i, %j] : tensor<?x?xf32> -> !tile.matrix<f32>
  }
  return
}
