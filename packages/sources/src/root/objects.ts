// What this package uses of the objects that jsroot builds. The names are ROOT's.

export interface Directory {
  readonly fKeys: readonly { readonly fName: string; readonly fClassName: string }[];
}

export interface RootFile extends Directory {
  readonly fEND: number;
  readObject<Value>(path: string): Promise<Value>;
  getKey(path: string): Promise<object>;
  readObjBuffer(key: object): Promise<{ readonly arr: DataView }>;
}

interface List<Item> {
  readonly arr: readonly Item[];
}

export interface Leaf {
  readonly _typename: string;
  readonly fName: string;
  readonly fTitle: string;
  readonly fLen: number;
  readonly fLenType: number;
  readonly fIsUnsigned: boolean;
  readonly fLeafCount: object | null;
}

export interface Basket {
  readonly fKeylen: number;
  readonly fObjlen: number;
  readonly fNevBuf: number;
  readonly fLast: number;
  /** The entry offsets and the bytes, for a basket that is stored inside its branch. */
  readonly fEntryOffset?: ArrayLike<number>;
  readonly fBufferRef?: { readonly arr: DataView };
}

export interface Branch {
  readonly _typename: string;
  readonly fName: string;
  readonly fClassName?: string;
  readonly fStreamerType?: number;
  readonly fID?: number;
  readonly fType?: number;
  readonly fFileName: string;
  readonly fWriteBasket: number;
  readonly fBasketSeek: ArrayLike<number>;
  readonly fBasketBytes: ArrayLike<number>;
  readonly fBaskets: List<Basket | null>;
  readonly fLeaves: List<Leaf>;
  readonly fBranches: List<Branch>;
}

export interface Tree {
  readonly fEntries: number;
  readonly fBranches: List<Branch>;
}

export interface Axis {
  readonly fNbins: number;
  readonly fXmin: number;
  readonly fXmax: number;
  readonly fXbins: ArrayLike<number>;
  readonly fLabels?: List<{ readonly fUniqueID: number; readonly fString: string }> | null;
}

export interface Histogram {
  readonly _typename: string;
  readonly fXaxis: Axis;
  readonly fYaxis: Axis;
  readonly fArray: ArrayLike<number>;
  readonly fSumw2: ArrayLike<number>;
}

export interface Locator {
  readonly offset: bigint;
  readonly size: number;
}

export interface TupleField {
  readonly fieldName: string;
  readonly typeName: string;
  readonly parentFieldId: number;
  readonly structRole: number;
  readonly arraySize: bigint | null;
}

export interface TupleColumn {
  readonly coltype: number;
  readonly bitsOnStorage: number;
  readonly fieldId: number;
  readonly firstElementIndex: bigint | null;
}

/** One column's pages in one cluster. */
export interface TuplePages {
  readonly pages: readonly { readonly numElements: bigint; readonly locator: Locator }[];
}

export interface TupleDescriptor {
  readonly fieldDescriptors: readonly TupleField[];
  readonly columnDescriptors: readonly TupleColumn[];
  readonly aliasColumns: readonly { readonly physicalColumnId: number; readonly fieldId: number }[];
  readonly clusterGroups: readonly {
    readonly entrySpan: bigint;
    readonly pageListLocator: Locator;
    readonly pageListLength: bigint;
  }[];
  /** By cluster and column, for the last page list that was read. */
  readonly pageLocations: readonly (readonly TuplePages[])[];
  deserializePageList(list: DataView): void;
}

export interface Jsroot {
  readonly internals: { _ZstdStream?: { decompress: (bytes: Uint8Array) => Uint8Array } };
  readonly FileProxy: new () => object;
  readonly openFile: (proxy: object) => Promise<RootFile>;
  readonly unzip: (compressed: DataView, length: number, isQuiet: boolean) => Promise<DataView | null>;
  readonly TBuffer: new (
    bytes: DataView,
    position: number,
    file: RootFile,
  ) => { classStreamer(target: object, name: "TBasket"): Basket };
  readonly readHeaderFooter: (tuple: object) => Promise<TupleDescriptor | null>;
}
